#pragma once

#include "store/sql/files.hpp"

namespace outbox::store {

// A VFS for one connection, on top of whichever is the default. It must outlive the connection.
class Shim {
 public:
  Shim();

  // As sqlite3_open_v2.
  int open(const char* file, sqlite3** connection, int flags);
  // If there is such a file.
  int remove(const char* file);

  PageChecks checks;
  MainFile main{checks};
  WalFile wal{checks};

 private:
  template <auto method, class... Args>
  static auto forward(sqlite3_vfs* vfs, Args... args);
  static int open_file(sqlite3_vfs* vfs, const char* name, sqlite3_file* file, int flags, int* granted);

  sqlite3_vfs* lower_;
  std::string name_;
  sqlite3_vfs vfs_{};
};

}  // namespace outbox::store
