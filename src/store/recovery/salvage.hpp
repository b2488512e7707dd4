#pragma once

#include <deque>

#include "store/queue/chains.hpp"
#include "store/queue/routing.hpp"
#include "store/recovery/found_log.hpp"
#include "store/recovery/found_sinks.hpp"
#include "store/recovery/lost_work.hpp"

namespace outbox::store {

// Fills a new database with all that is readable in an image. Rows count only from pages that pass their checksum,
// and messages only from parts that pass theirs.
class Salvage {
 public:
  struct Plan {
    Notes notes;
    std::vector<SinkPolicy> sinks;
    WallTime wall;
    bool lacks_commits = false;  // so the file may be from the middle of a checkpoint
    bool copies_messages = true;
    // Called at moments when the transaction may be ended and another begun.
    std::function<void()> breathe = [] {};
  };
  // Of undelivered messages, dead letters included.
  struct Tally {
    std::uint64_t recovered = 0;
    std::uint64_t lost = 0;  // at least
  };
  using Visit = std::function<void(const Segment&, const std::vector<std::vector<Work>>& rows_by_sink)>;

  // Copies all but the log. `target` has just been given its schema, and is in a transaction.
  Salvage(const Image& image, Database& target, Plan plan);

  std::uint64_t message_bytes() const { return log_->listed_bytes(); }
  // Goes through the log in order, and brings the work rows into line with it.
  Tally run(const Visit& visit = {});

 private:
  struct SinkState {
    SinkState(Database& database, MessageLog& log, SinkId id) : work(database, id), chains(work, log) {}

    WorkTable work;
    Chains chains;
    std::uint64_t expected = 0;  // messages in rows, by the old counters
    std::uint64_t accounted = 0;
  };

  bool copy_table(const Tree& tree);
  void note_damaged_row(const Tree& tree, const StoredRow& row);
  void restore_meta();
  void restore_sinks();
  void know_sinks(std::uint64_t count);

  SegmentId next_segment(SegmentId start);
  void take_segment(FoundSegment found, const Visit& visit);
  void store(const FoundSegment& found);
  void bury_lost(SinkState& sink, const Segment& segment, const Mask& lost);
  void deliver_again(SinkState& sink, const Segment& segment, const Mask& messages);
  void note_readable(const Segment& segment);
  void finish();

  Database& target_;
  Plan plan_;
  Trees trees_;
  LostWork lost_work_;
  FoundSinks found_sinks_;
  std::optional<FoundLog> log_;
  MessageLog target_log_;
  Routing routing_;
  PartCodec codec_;
  std::deque<SinkState> sinks_;
  std::deque<std::string> statements_;  // the database knows them by their addresses

  std::optional<std::int64_t> damaged_seed_;
  Instant now_;
  Position enrolled_ = 0;
  SegmentId end_ = 0;
  std::uint64_t stored_ = 0, unenrolled_found_ = 0, unenrolled_lost_ = 0;
  Tally tally_;
};

}  // namespace outbox::store
