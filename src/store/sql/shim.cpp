#include "store/sql/shim.hpp"

#include <fmt/format.h>

namespace outbox::store {
namespace {

// SQLite allocates this with room for the lower file behind it.
struct Handle {
  sqlite3_file base;
  ShimFile* file;
};

ShimFile& shim_of(sqlite3_file* handle) { return *reinterpret_cast<Handle*>(handle)->file; }

template <auto method, class... Args>
int pass_down(sqlite3_file* handle, Args... args) {
  sqlite3_file* lower = shim_of(handle).lower;
  return (lower->pMethods->*method)(lower, args...);
}

using Methods = sqlite3_io_methods;

// Version 1 has neither shared memory, which exclusive locking does without, nor mapped pages, which would go
// unchecked.
constexpr Methods methods{
    .iVersion = 1,
    .xClose =
        [](sqlite3_file* handle) {
          shim_of(handle).flush();
          const int result = pass_down<&Methods::xClose>(handle);
          shim_of(handle).attach(nullptr);
          return result;
        },
    .xRead = [](sqlite3_file* handle, void* bytes, int size,
                sqlite3_int64 offset) { return shim_of(handle).read(static_cast<char*>(bytes), size, offset); },
    .xWrite = [](sqlite3_file* handle, const void* bytes, int size,
                 sqlite3_int64 offset) { return shim_of(handle).write(static_cast<const char*>(bytes), size, offset); },
    .xTruncate = [](sqlite3_file* handle, sqlite3_int64 size) { return shim_of(handle).truncate(size); },
    .xSync = [](sqlite3_file* handle, int flags) { return shim_of(handle).sync(flags); },
    .xFileSize =
        [](sqlite3_file* handle, sqlite3_int64* size) {
          std::uint64_t visible = 0;
          const int result = shim_of(handle).visible_size(visible);
          *size = static_cast<sqlite3_int64>(visible);
          return result;
        },
    .xLock = pass_down<&Methods::xLock, int>,
    .xUnlock = pass_down<&Methods::xUnlock, int>,
    .xCheckReservedLock = pass_down<&Methods::xCheckReservedLock, int*>,
    .xFileControl = pass_down<&Methods::xFileControl, int, void*>,
    .xSectorSize = pass_down<&Methods::xSectorSize>,
    // SQLite's default. Without it, frames would be padded and written in pieces.
    .xDeviceCharacteristics =
        [](sqlite3_file* handle) {
          return pass_down<&Methods::xDeviceCharacteristics>(handle) | SQLITE_IOCAP_POWERSAFE_OVERWRITE;
        },
};

}  // namespace

template <auto method, class... Args>
auto Shim::forward(sqlite3_vfs* vfs, Args... args) {
  sqlite3_vfs* lower = static_cast<Shim*>(vfs->pAppData)->lower_;
  return (lower->*method)(lower, args...);
}

Shim::Shim() : lower_(sqlite3_vfs_find(nullptr)), name_(fmt::format("outbox-{}", fmt::ptr(this))) {
  vfs_ = {.iVersion = 1,
          .szOsFile = static_cast<int>(sizeof(Handle)) + lower_->szOsFile,
          .mxPathname = lower_->mxPathname,
          .zName = name_.c_str(),
          .pAppData = this,
          .xOpen = open_file,
          .xDelete = forward<&sqlite3_vfs::xDelete, const char*, int>,
          .xAccess = forward<&sqlite3_vfs::xAccess, const char*, int, int*>,
          .xFullPathname = forward<&sqlite3_vfs::xFullPathname, const char*, int, char*>,
          .xRandomness = forward<&sqlite3_vfs::xRandomness, int, char*>,
          .xSleep = forward<&sqlite3_vfs::xSleep, int>,
          .xCurrentTime = forward<&sqlite3_vfs::xCurrentTime, double*>,
          .xGetLastError = forward<&sqlite3_vfs::xGetLastError, int, char*>};
}

int Shim::open(const char* file, sqlite3** connection, int flags) {
  // The name is needed only to find it.
  sqlite3_vfs_register(&vfs_, 0);
  const int result = sqlite3_open_v2(file, connection, flags, vfs_.zName);
  sqlite3_vfs_unregister(&vfs_);
  return result;
}

int Shim::remove(const char* file) {
  const int result = lower_->xDelete(lower_, file, 0);
  return result == SQLITE_IOERR_DELETE_NOENT ? SQLITE_OK : result;
}

int Shim::open_file(sqlite3_vfs* vfs, const char* name, sqlite3_file* file, int flags, int* granted) {
  Shim& shim = *static_cast<Shim*>(vfs->pAppData);
  if ((flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)) == 0) {
    return shim.lower_->xOpen(shim.lower_, name, file, flags, granted);
  }
  auto* handle = reinterpret_cast<Handle*>(file);
  auto* lower = reinterpret_cast<sqlite3_file*>(handle + 1);
  handle->base.pMethods = lower->pMethods = nullptr;
  const int result = shim.lower_->xOpen(shim.lower_, name, lower, flags, granted);
  // A file that has methods gets closed, even if opening it failed.
  if (lower->pMethods) {
    *handle = {{&methods}, (flags & SQLITE_OPEN_WAL) != 0 ? static_cast<ShimFile*>(&shim.wal) : &shim.main};
    handle->file->attach(lower);
  }
  return result;
}

}  // namespace outbox::store
