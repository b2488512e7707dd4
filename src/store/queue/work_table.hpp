#pragma once

#include <optional>
#include <vector>

#include "store/queue/work.hpp"
#include "store/sql/database.hpp"

namespace outbox::store {

// The rows that a query finds. The table must not change while this is alive.
class WorkRows {
 public:
  template <class... Args>
  WorkRows(Database& database, const char* sql, const Args&... args) : rows_(database.query(sql, args...)) {}

  std::optional<Work> next();
  std::vector<Work> take(std::size_t count_max = SIZE_MAX);

 private:
  Rows rows_;
};

// Narrows a claim, so that a probe can try something new.
struct ReadyFilter {
  std::uint64_t topics = ~0ULL;
  Instant not_tried_after = never;
};

// One sink's rows of the `work` table, and the counters that sum them up.
class WorkTable {
 public:
  WorkTable(Database& database, SinkId sink) : database_(database), sink_(sink) {}

  void insert(const Work& row);
  // Joins `row` to `last` if they stand alike, so that a trickle does not cost a row for each message.
  void insert_after(const std::optional<Work>& last, Work row);
  // Takes out a row that differs from `row` only in its timing, if there is one, and adds its messages to `row`.
  void absorb_alike(Work& row);
  void erase(const Work& row);
  // Among ready, retrying and waiting.
  void set_stage(const Work& row, Stage stage);

  // By priority, then oldest first.
  WorkRows ready(const ReadyFilter& filter);
  // The soonest due first.
  WorkRows retrying(Instant tried_before = never);
  WorkRows leased();
  WorkRows chain(Key key);
  WorkRows chain_in(Key key, SegmentId segment);
  std::optional<Work> chain_tail(Key key);
  std::optional<Work> ready_tail(Priority priority, SegmentId segment);
  // By position, from the start of `segment`.
  WorkRows from(SegmentId segment, bool dead);
  std::vector<Work> in_segment(SegmentId segment, bool dead);
  std::vector<Work> in_segment(SegmentId segment);
  WorkRows blocking();
  WorkRows dead_by_age();

  // Dead letters included.
  Mask members(SegmentId segment);
  // The first segment from `start` with any row, or `no_segment`.
  SegmentId first_held(SegmentId start);
  // The first segment from `start` in which these topics may have a row that is neither leased nor dead, or `end`.
  SegmentId first_waiting(SegmentId start, SegmentId end, std::uint64_t topics);
  // May say yes for another topic with the same bit.
  bool holds_less_urgent(std::uint64_t topic, Priority priority);

  // Counts the rows afresh, a segment at a time in order, while they go on changing.
  void start_audit();
  void audit(SegmentId segment, const std::vector<Work>& rows);
  SegmentId audited_below() const { return audited_below_; }
  // Returns how many counters it had to put right.
  std::size_t finish_audit();

  SinkCounters counters;
  bool changed = false;

 private:
  void count(const Work& row, int sign);

  Database& database_;
  SinkId sink_;
  SinkCounters audited_;
  SegmentId audited_below_ = 0;
};

}  // namespace outbox::store
