#pragma once

#include <random>
#include <set>

#include "store/dedupe/dedupe.hpp"
#include "store/log/history.hpp"
#include "store/options.hpp"
#include "store/queue/sinks.hpp"

namespace outbox::store {

// The tables and their state in memory, which the operations in `ops/` work on. Memory runs ahead of the database
// during a transaction; if that fails, `load` discards it all and reads the committed state again.
class Tables {
 public:
  Tables(Database& opened, const Options& options);

  void load();
  // Writes what is only in memory. The last step before a commit.
  void flush();
  void save_clock();

  // Gives the newest messages their work rows. Appending leaves that until a claim or a full segment calls for it,
  // so that a commit writes only the log; the log's tail is enough to redo it after a crash.
  void enrol();
  // The index in the open segment of the first message that has no work rows yet.
  std::size_t first_unenrolled() const;
  void seal_open_segment();

  // A sink has finished with some of the segment's messages.
  void note_settled(SegmentId segment) { settled_segments_.insert(segment); }
  Instant next_history_expiry() const;
  void expire_some_history();

  double draw_jitter() { return std::uniform_real_distribution<double>()(random_); }
  std::uint64_t draw_lease_token() { return ++last_token_; }

  Database& database;
  MessageLog log;
  Dedupe dedupe;
  Sinks sinks;
  std::unordered_map<std::string, Priority> ordered_topics;  // caches the table of that name

  // Fixed for each transaction, and different from the last one's.
  Instant now;
  WallTime wall;

 private:
  bool is_needed(SegmentId segment);
  Instant open_segment_expiry() const;

  Duration keep_delivered_;
  History history_;
  Position enrolled_ = 0;  // every message before this has its work rows
  Position enrolled_saved_ = 0;
  std::set<SegmentId> settled_segments_;
  Instant open_segment_settled_ = never;
  std::minstd_rand random_;
  std::uint64_t last_token_;  // starts at random, so that no token of an earlier start comes again
};

}  // namespace outbox::store
