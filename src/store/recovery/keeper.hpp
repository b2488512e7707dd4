#pragma once

#include "store/recovery/directory_lock.hpp"
#include "store/recovery/notes.hpp"

namespace outbox::store {

// Owns the engine, and replaces it and its database when that is found damaged.
class Keeper {
 public:
  // Recovers from whatever damage opening finds. It reads the WAL, but not the whole database.
  Keeper(Options options, const Clock& clock);

  // Null while a recovery has failed.
  Engine* engine() const { return engine_.get(); }
  // Throws if it fails, and may then be called again.
  void recover(const std::string& cause);

  // These do as the engine's, and keep the notes.
  void begin();
  void commit();
  void checkpoint_if_due();
  // Before a clean stop.
  void finish();

 private:
  std::optional<std::string> find_damage_in_wal();
  bool lacks_commit(const Notes& notes) const;
  bool is_damage(const StoreError& error) const;
  void start_engine();

  Options options_;
  const Clock& clock_;
  DirectoryLock lock_;
  std::unique_ptr<Engine> engine_;
  std::optional<NoteTaker> notes_;
  Position began_at_ = 0;
  bool lacks_commits_ = false;
  bool is_replaced_ = false;  // and no engine has started on the new file yet
};

}  // namespace outbox::store
