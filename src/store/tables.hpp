#pragma once

#include <random>
#include <set>

#include "store/capacity/pressure.hpp"
#include "store/capacity/space.hpp"
#include "store/dedupe/dedupe.hpp"
#include "store/log/history.hpp"
#include "store/queue/routing.hpp"
#include "store/queue/sinks.hpp"

namespace outbox::store {

// The tables and their state in memory, which the operations in `ops/` work on. Memory runs ahead of the database
// during a transaction; if that fails, `load` discards it all and reads the committed state again.
class Tables {
 public:
  Tables(Database& opened, const Options& store_options);

  void load();
  // Call when the options have changed.
  void configure();
  // Writes what is only in memory. The last step before a commit.
  void flush();
  void save_clock();

  // The envelope must name the sinks. Call `count_new_messages` after the last of a request.
  MessageId add_to_log(MessageCopier& copier, const Messages& messages, std::size_t i);
  void count_new_messages();
  // Gives the newest messages their work rows. Appending leaves that until a claim or a full segment calls for it,
  // so that a commit writes only the log; the log's tail is enough to redo it after a crash.
  void enrol();
  // The index in the open segment of the first message that has no work rows yet.
  std::size_t first_unenrolled() const;
  void seal_open_segment();

  // A sink has finished with some of the segment's messages.
  void note_settled(SegmentId segment) { settled_segments_.insert(segment); }
  // Brings `history` up to date with that.
  void record_settled();
  // The open segment joins `history` only when it is sealed. This is when it first had a message settled.
  Instant open_segment_settled() const { return open_segment_settled_; }
  // The segment holds nothing expendable any more.
  void forget(SegmentId segment);
  void note_removed(std::uint64_t messages) { sealed_messages_ -= std::min(sealed_messages_, messages); }
  // About how much of the space in use is not history.
  double needed_bytes() const;

  double draw_jitter() { return std::uniform_real_distribution<double>()(random_); }
  std::uint64_t draw_lease_token() { return ++last_token_; }

  Database& database;
  const Options& options;
  MessageLog log;
  History history;
  Dedupe dedupe;
  Sinks sinks;
  Routing routing;
  Space space;
  Pressure pressure;
  std::unordered_map<std::string, Priority> ordered_topics;  // caches the table of that name

  // Fixed for each transaction, and different from the last one's.
  Instant now;
  WallTime wall;

 private:
  void for_each_run(std::size_t from, const auto& visit) const;

  std::uint64_t sealed_messages_ = 0, sealed_messages_saved_ = 0;
  Position enrolled_ = 0;  // every message before this has its work rows
  Position enrolled_saved_ = 0;
  Position counted_ = 0;  // the messages from `enrolled_` to here are in their sinks' `unenrolled`
  std::set<SegmentId> settled_segments_;
  Instant open_segment_settled_ = never;
  std::minstd_rand random_;
  std::uint64_t last_token_;  // starts at random, so that no token of an earlier start comes again
};

}  // namespace outbox::store
