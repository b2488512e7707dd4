#pragma once

#include "store/log/segment.hpp"
#include "store/sql/database.hpp"

namespace outbox::store {

// The `history` table: sealed segments that may hold messages which no sink needs any more, by when the last of
// those was settled.
class History {
 public:
  explicit History(Database& database) : database_(database) {}

  void load();
  void add(SegmentId segment, Instant now);

  // Times are rounded up, so that a segment which is settled bit by bit changes its row once a second at most.
  static Instant rounded(Instant time) { return std::chrono::ceil<std::chrono::seconds>(time); }
  Instant oldest() const { return oldest_; }
  // Takes the oldest off the list. Call only if there is one.
  SegmentId take_oldest();
  // In the order of the log; `no_segment` at the end.
  SegmentId first_from(SegmentId start);

 private:
  Database& database_;
  Instant oldest_ = never;
  SegmentId oldest_segment_ = 0;
};

}  // namespace outbox::store
