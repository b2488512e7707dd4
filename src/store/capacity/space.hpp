#pragma once

#include "store/log/message_log.hpp"
#include "store/options.hpp"

namespace outbox::store {

// What keeps a request out.
enum class Shortage {
  none,
  size,  // max_size
  tier,  // the room that is left is for more urgent messages
  disk,  // min_free, or a full filesystem
  // The request is too large to pass through the WAL, however little the database holds.
  wal,
  wal_on_disk,
};

// Keeps the two files within `max_size` and `min_free`.
//
//   max_size = capacity for messages + reserve for settling + room for the WAL
//
// The files are allocated ahead of their use, so that whatever else fills the disk, a commit that fits them succeeds
// and can be checkpointed. Only new messages are ever refused: settling may use the reserve, and goes past the limits
// rather than fail.
class Space {
 public:
  Space(Database& database, const MessageLog& log, const Options& options)
      : database_(database), log_(log), options_(options) {}

  // At the start, after a rollback, and when the options have changed.
  void load();
  void begin(Instant now);
  // Throws if the transaction has outgrown the file and the disk has no more.
  void prepare_commit();
  void note_disk_full(Instant now) { scarce_until_ = now + 1min; }

  // Between measurements, `used` counts new messages at their uncompressed size.
  void measure();
  std::uint64_t used() const { return used_; }
  std::uint64_t reusable() const { return allocated_ - std::min(used_, allocated_); }
  std::uint64_t free_disk() const { return free_disk_; }
  // Less than `max_size` allows, if the disk is the bound.
  std::uint64_t capacity() const;
  // The most that the capacity can be on this filesystem.
  std::uint64_t capacity_max() const;
  bool is_above(double fraction) const { return used_ > share(fraction); }
  // The reserve is running out, so settling must keep its records small.
  bool is_scarce() const;

  // How far a message of this priority may fill the store.
  std::uint64_t limit_for(Priority priority) const;
  Shortage shortage(std::uint64_t bytes, Priority priority) const;
  // Unless there is a shortage, grows the file if need be and counts the bytes as used.
  Shortage take(std::uint64_t bytes, Priority priority);

  // Whether the transaction has written all that the WAL should take at once.
  bool is_transaction_full() const;
  bool is_wal_full() const { return wal_bytes() >= wal_room_ * 3 / 4; }
  bool needs_checkpoint() const;
  void request_checkpoint() { wants_checkpoint_ = true; }
  void note_checkpoint() { wants_checkpoint_ = false; }

  // The size to which the file should shrink: after a peak, it gives room back to the WAL.
  std::optional<std::uint64_t> size_after_peak() const;
  std::uint64_t smallest_size() const;
  // One bounded step. Returns how many pages are left to go.
  std::uint64_t shrink_towards(std::uint64_t size);

 private:
  std::uint64_t share(double fraction) const;
  std::uint64_t reserve_for(std::uint64_t size) const;
  std::uint64_t with_reserve(std::uint64_t size) const { return size + reserve_for(size); }
  // Leaves a little for the data directory's small files.
  std::uint64_t files_max() const { return options_.max_size - std::min(options_.max_size / 128, 64 * KiB); }
  std::uint64_t database_max() const { return files_max() - wal_room_; }
  std::uint64_t disk_max() const { return allocated_ + growth_max(); }
  std::uint64_t growth_max() const { return free_disk_ - std::min<std::uint64_t>(free_disk_, options_.min_free); }
  std::uint64_t written_in_transaction() const;
  std::uint64_t wal_bytes() const { return database_.wal_pages() * Database::page_size + written_in_transaction(); }
  void look_at_disk();
  bool grow_to_hold(std::uint64_t bytes, std::uint64_t size_max);
  bool allocate(std::uint64_t size);

  Database& database_;
  const MessageLog& log_;
  const Options& options_;

  std::uint64_t wal_room_ = 0;
  std::uint64_t wal_allocated_ = 0;
  std::uint64_t allocated_ = 0;  // the database file
  std::uint64_t extent_ = 0;     // as much of it as SQLite has taken, free pages included
  std::uint64_t used_ = 0;
  std::uint64_t disk_size_ = 0, free_disk_ = 0;
  std::uint64_t written_at_begin_ = 0;
  Instant now_, disk_seen_at_, scarce_until_;
  bool wants_checkpoint_ = false;
};

}  // namespace outbox::store
