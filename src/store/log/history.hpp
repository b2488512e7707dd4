#pragma once

#include "store/log/segment.hpp"
#include "store/sql/database.hpp"

namespace outbox::store {

// The `history` table: segments that no sink needs any more, in the order in which they became so.
class History {
 public:
  History(Database& database, Duration keep) : database_(database), keep_(keep) {}

  void load();
  void add(SegmentId segment, Instant now);

  Instant next_expiry() const { return oldest_ == never ? never : oldest_ + keep_; }
  // Takes the oldest off the list. Call only if `next_expiry` is not `never`.
  SegmentId take_oldest();

 private:
  Database& database_;
  Duration keep_;
  Instant oldest_ = never;
  SegmentId oldest_segment_ = 0;
};

}  // namespace outbox::store
