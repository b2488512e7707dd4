#pragma once

#include <sys/file.h>

#include "core/file.hpp"
#include "store/sql/database.hpp"

namespace outbox::store {

// Keeps other outboxd processes away from a database even while SQLite does not have it open, or it is being replaced.
class DirectoryLock {
 public:
  enum class Use { write = LOCK_EX, read = LOCK_SH };

  DirectoryLock(const std::filesystem::path& database, Use use)
      : directory_(std::filesystem::absolute(database).parent_path(), O_RDONLY | O_DIRECTORY) {
    if (!directory_.try_lock(static_cast<int>(use))) throw StoreError("database is locked", StoreError::Kind::locked);
  }

 private:
  File directory_;
};

}  // namespace outbox::store
