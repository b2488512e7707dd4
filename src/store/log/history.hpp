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
  SegmentId oldest_segment() const { return oldest_segment_; }
  // The segment is not worth repacking until more of it is settled. It stays for replay and for a purge.
  void pass_over(SegmentId segment);
  void remove(SegmentId segment);
  // One that was settled by `until`, passed over or not, or `no_segment`.
  SegmentId any_settled_by(Instant until);
  // In the order of the log; `no_segment` at the end.
  SegmentId first_from(SegmentId start);

 private:
  Database& database_;
  Instant oldest_ = never;
  SegmentId oldest_segment_ = 0;
};

}  // namespace outbox::store
