#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "power_cut/platter.hpp"

namespace outbox::test {

// While one exists, it is SQLite's default VFS. The real files stand for the page cache, and a Platter for the disk.
// It must be there before the files are.
class Disk {
 public:
  struct Call {
    enum class Kind { open, remove, access, read, size, write, grow, truncate, sync };
    bool is_change() const { return kind != Kind::read && kind != Kind::size && kind != Kind::access; }

    Kind kind;
    bool is_on_database = false;  // and not on its WAL or journal
    std::int64_t growth = 0;      // of the file; negative if it shrinks
  };
  // `stop` fails this call and every change after it, as if the machine or the process had ended before it.
  enum class Fate { pass, io_error, disk_full, stop };
  using Script = std::function<Fate(const Call&)>;

  Disk();
  Disk(const Disk&) = delete;
  Disk& operator=(const Disk&) = delete;
  ~Disk();

  // It is asked about each call, one at a time.
  void set_script(Script script);
  void stop() { is_stopped_ = true; }
  bool is_stopped() const { return is_stopped_; }

  // These end a stop, once all the files are closed. A killed process leaves its unsynced changes in the cache.
  void resume_after_kill() { is_stopped_ = false; }
  void resume_after_power_cut(Dice& dice);

  // Makes the connections that open from now on use synchronous=NORMAL, whatever they ask for.
  static void weaken_syncs();

 private:
  friend struct DiskCalls;

  std::mutex mutex_;
  Script script_;
  Platter platter_;
  std::atomic<bool> is_stopped_ = false;
};

}  // namespace outbox::test
