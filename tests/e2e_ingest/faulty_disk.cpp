#include "e2e_ingest/faulty_disk.hpp"

#include <map>
#include <string_view>

#include <sqlite3.h>

#include "support/wait.hpp"

namespace outbox::test {
namespace {

FaultyDisk* disk = nullptr;
sqlite3_vfs* real_vfs = nullptr;
sqlite3_vfs faulty_vfs;

// A file's methods point at the first member, which leads back to the second.
struct Methods {
  sqlite3_io_methods faulty;
  const sqlite3_io_methods* real;
};

const sqlite3_io_methods& real_methods(sqlite3_file* file) {
  return *reinterpret_cast<const Methods*>(file->pMethods)->real;
}

int write_file(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
  if (const int error = disk->write_result) return error;
  disk->has_unsynced_writes = true;
  return real_methods(file).xWrite(file, bytes, size, offset);
}

int sync_file(sqlite3_file* file, int flags) {
  const long number = ++disk->syncs_begun;
  if (!eventually([&] { return number <= disk->syncs_allowed; }) || disk->fails_syncs) return SQLITE_IOERR_FSYNC;
  const int result = real_methods(file).xSync(file, flags);
  disk->has_unsynced_writes = false;
  return result;
}

int open_file(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* granted) {
  static std::map<const sqlite3_io_methods*, Methods> wrapped;
  const int result = real_vfs->xOpen(real_vfs, name, file, flags, granted);
  if (result != SQLITE_OK) return result;
  Methods methods{*file->pMethods, file->pMethods};
  methods.faulty.xWrite = write_file;
  methods.faulty.xSync = sync_file;
  file->pMethods = &wrapped.try_emplace(file->pMethods, methods).first->second.faulty;
  return SQLITE_OK;
}

int turn_syncs_off(sqlite3* connection, char** /*error*/, const sqlite3_api_routines* /*api*/) {
  sqlite3_exec(connection, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF", nullptr, nullptr, nullptr);
  const auto ignore_setting = [](void*, int action, const char* name, const char*, const char*, const char*) {
    return action == SQLITE_PRAGMA && std::string_view(name) == "synchronous" ? SQLITE_IGNORE : SQLITE_OK;
  };
  return sqlite3_set_authorizer(connection, ignore_setting, nullptr);
}

}  // namespace

FaultyDisk::FaultyDisk() {
  disk = this;
  real_vfs = sqlite3_vfs_find(nullptr);
  faulty_vfs = *real_vfs;
  faulty_vfs.zName = "faulty";
  faulty_vfs.xOpen = open_file;
  sqlite3_vfs_register(&faulty_vfs, 1);
}

FaultyDisk::~FaultyDisk() {
  sqlite3_reset_auto_extension();
  sqlite3_vfs_unregister(&faulty_vfs);
  sqlite3_vfs_register(real_vfs, 1);
}

void FaultyDisk::sabotage_synchronous() { sqlite3_auto_extension(reinterpret_cast<void (*)()>(turn_syncs_off)); }

}  // namespace outbox::test
