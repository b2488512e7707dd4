#include "store/log/history.hpp"

namespace outbox::store {

void History::load() {
  oldest_ = never;
  database_.query("SELECT segment, settled_at FROM history ORDER BY settled_at, segment LIMIT 1")
      .next(oldest_segment_, oldest_);
}

void History::add(SegmentId segment, Instant now) {
  database_.run("INSERT INTO history VALUES(?1, ?2) ON CONFLICT DO UPDATE SET settled_at = ?2 WHERE settled_at != ?2",
                segment, rounded(now));
  if (oldest_ == never || (segment == oldest_segment_ && oldest_ != rounded(now))) load();
}

SegmentId History::take_oldest() {
  const auto segment = oldest_segment_;
  database_.run("DELETE FROM history WHERE segment = ?", segment);
  load();
  return segment;
}

SegmentId History::first_from(SegmentId start) {
  SegmentId first = no_segment;
  database_.query("SELECT segment FROM history WHERE segment >= ? ORDER BY segment LIMIT 1", start).next(first);
  return first;
}

}  // namespace outbox::store
