#include "power_cut/disk.hpp"

#include <cerrno>
#include <filesystem>
#include <utility>

#include <sqlite3.h>

#include "core/file.hpp"

namespace outbox::test {
namespace {

using Kind = Disk::Call::Kind;

Disk* disk = nullptr;
sqlite3_vfs* real_vfs = nullptr;
sqlite3_vfs test_vfs;

// An open file's methods point at the first member, which leads to the others.
struct Handle {
  sqlite3_io_methods methods;
  const sqlite3_io_methods* real;
  const char* path;
  bool is_database;
  bool syncs_directory;  // SQLite does so at the first sync of a WAL or a journal
};

Handle& handle_of(sqlite3_file* file) {
  return *reinterpret_cast<Handle*>(const_cast<sqlite3_io_methods*>(file->pMethods));
}

std::int64_t size_of(sqlite3_file* file) {
  sqlite3_int64 size = 0;
  handle_of(file).real->xFileSize(file, &size);
  return size;
}

int use_normal_syncs(sqlite3* connection, char** /*error*/, const sqlite3_api_routines* /*api*/) {
  const auto rewrite = [](void* self, int action, const char* name, const char* value, const char*, const char*) {
    if (action != SQLITE_PRAGMA || std::string_view(name) != "synchronous" || std::string_view(value) == "NORMAL")
      return SQLITE_OK;
    sqlite3_exec(static_cast<sqlite3*>(self), "PRAGMA synchronous = NORMAL", nullptr, nullptr, nullptr);
    return SQLITE_IGNORE;
  };
  return sqlite3_set_authorizer(connection, rewrite, connection);
}

}  // namespace

struct DiskCalls {
  // Returns `error` or SQLITE_FULL if the call is to fail, and else what `pass` returns.
  static int attempt(const Disk::Call& call, int error, const auto& pass) {
    const std::lock_guard lock(disk->mutex_);
    const auto fate = disk->script_ && !disk->is_stopped_ ? disk->script_(call) : Disk::Fate::pass;
    if (fate == Disk::Fate::stop) disk->stop();
    // Not as a failed sync, which would end the test's process.
    if (disk->is_stopped_) return call.is_change() ? SQLITE_IOERR : pass();
    if (fate == Disk::Fate::pass) return pass();
    errno = fate == Disk::Fate::disk_full ? ENOSPC : EIO;
    return fate == Disk::Fate::disk_full && call.kind == Kind::write ? SQLITE_FULL : error;
  }

  static int read(sqlite3_file* file, void* bytes, int size, sqlite3_int64 offset) {
    const Handle& handle = handle_of(file);
    return attempt({Kind::read, handle.is_database}, SQLITE_IOERR_READ,
                   [&] { return handle.real->xRead(file, bytes, size, offset); });
  }

  static int file_size(sqlite3_file* file, sqlite3_int64* size) {
    const Handle& handle = handle_of(file);
    return attempt({Kind::size, handle.is_database}, SQLITE_IOERR_FSTAT,
                   [&] { return handle.real->xFileSize(file, size); });
  }

  static int write(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
    const Handle& handle = handle_of(file);
    const auto write_first = [&](int count) {
      disk->platter_.write(handle.path, offset, {static_cast<const char*>(bytes), static_cast<std::size_t>(count)});
      return handle.real->xWrite(file, bytes, count, offset);
    };
    const auto growth = handle.is_database ? std::max<std::int64_t>(offset + size - size_of(file), 0) : 0;
    const int result =
        attempt({Kind::write, handle.is_database, growth}, SQLITE_IOERR_WRITE, [&] { return write_first(size); });
    // A write that fails may have got part of the way.
    if (result != SQLITE_OK && !disk->is_stopped_ && size >= 1024) write_first(size / 2);
    return result;
  }

  static int change_size(sqlite3_file* file, Kind kind, std::int64_t wanted, int error, const auto& change) {
    const Handle& handle = handle_of(file);
    const auto before = size_of(file);
    if (kind == Kind::grow && wanted <= before) return change();
    return attempt({kind, handle.is_database, wanted - before}, error, [&] {
      const int result = change();
      if (const auto after = size_of(file); after != before) disk->platter_.resize(handle.path, after);
      return result;
    });
  }

  static int truncate(sqlite3_file* file, sqlite3_int64 size) {
    return change_size(file, Kind::truncate, size, SQLITE_IOERR_TRUNCATE,
                       [&] { return handle_of(file).real->xTruncate(file, size); });
  }

  static int control(sqlite3_file* file, int operation, void* argument) {
    const auto pass = [&] { return handle_of(file).real->xFileControl(file, operation, argument); };
    if (operation != SQLITE_FCNTL_SIZE_HINT) return pass();
    return change_size(file, Kind::grow, *static_cast<sqlite3_int64*>(argument), SQLITE_IOERR_WRITE, pass);
  }

  static int sync(sqlite3_file* file, int /*flags*/) {
    Handle& handle = handle_of(file);
    const int result = attempt({Kind::sync, handle.is_database}, SQLITE_IOERR_FSYNC, [&] {
      disk->platter_.sync(handle.path);
      if (std::exchange(handle.syncs_directory, false)) disk->platter_.sync_directory();
      return SQLITE_OK;
    });
    if (result == SQLITE_IOERR_FSYNC) disk->platter_.forget_unsynced_writes(handle.path);
    return result;
  }

  static int close(sqlite3_file* file) {
    const std::unique_ptr<Handle> handle(&handle_of(file));
    file->pMethods = handle->real;
    return handle->real->xClose(file);
  }

  static int open(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags, int* granted) {
    const auto open_real = [&] { return real_vfs->xOpen(real_vfs, path, file, flags, granted); };
    if (!path) return open_real();  // a temporary file
    const bool is_database = (flags & SQLITE_OPEN_MAIN_DB) != 0;
    file->pMethods = nullptr;
    return attempt({Kind::open, is_database}, SQLITE_CANTOPEN, [&] {
      if (const int result = open_real(); result != SQLITE_OK) return result;
      if (!disk->platter_.has(path)) disk->platter_.create(path);
      const bool syncs_directory = !is_database && (flags & SQLITE_OPEN_CREATE) != 0;
      auto* handle = new Handle{*file->pMethods, file->pMethods, path, is_database, syncs_directory};
      handle->methods.xClose = close;
      handle->methods.xRead = read;
      handle->methods.xWrite = write;
      handle->methods.xTruncate = truncate;
      handle->methods.xSync = sync;
      handle->methods.xFileSize = file_size;
      handle->methods.xFileControl = control;
      file->pMethods = &handle->methods;
      return SQLITE_OK;
    });
  }

  static int remove(sqlite3_vfs* /*vfs*/, const char* path, int syncs_directory) {
    return attempt({Kind::remove}, SQLITE_IOERR_DELETE, [&] {
      disk->platter_.remove(path);
      if (syncs_directory != 0) disk->platter_.sync_directory();
      return real_vfs->xDelete(real_vfs, path, 0);
    });
  }

  static int access(sqlite3_vfs* /*vfs*/, const char* path, int flags, int* answer) {
    return attempt({Kind::access}, SQLITE_IOERR_ACCESS,
                   [&] { return real_vfs->xAccess(real_vfs, path, flags, answer); });
  }
};

Disk::Disk() {
  disk = this;
  real_vfs = sqlite3_vfs_find(nullptr);
  test_vfs = *real_vfs;
  test_vfs.zName = "power-cut";
  test_vfs.xOpen = DiskCalls::open;
  test_vfs.xDelete = DiskCalls::remove;
  test_vfs.xAccess = DiskCalls::access;
  sqlite3_vfs_register(&test_vfs, 1);
}

Disk::~Disk() {
  sqlite3_reset_auto_extension();
  sqlite3_vfs_unregister(&test_vfs);
  sqlite3_vfs_register(real_vfs, 1);
}

void Disk::set_script(Script script) {
  const std::lock_guard lock(mutex_);
  script_ = std::move(script);
}

void Disk::resume_after_power_cut(Dice& dice) {
  for (const auto& [path, content] : platter_.cut_power(dice)) {
    std::filesystem::remove(path);
    if (content) File(path, O_WRONLY | O_CREAT, 0600).write(*content);
  }
  is_stopped_ = false;
}

void Disk::weaken_syncs() { sqlite3_auto_extension(reinterpret_cast<void (*)()>(use_normal_syncs)); }

}  // namespace outbox::test
