#include "store/log/history.hpp"

namespace outbox::store {

void History::load() {
  oldest_ = never;
  database_.query("SELECT segment, settled_at FROM history WHERE is_passed_over = 0 ORDER BY settled_at LIMIT 1")
      .next(oldest_segment_, oldest_);
}

void History::add(SegmentId segment, Instant now) {
  database_.run(
      "INSERT INTO history VALUES(?1, ?2, 0) ON CONFLICT DO UPDATE SET settled_at = ?2, is_passed_over = 0 "
      "WHERE settled_at != ?2 OR is_passed_over",
      segment, rounded(now));
  if (oldest_ == never || (segment == oldest_segment_ && oldest_ != rounded(now))) load();
}

void History::pass_over(SegmentId segment) {
  database_.run("UPDATE history SET is_passed_over = 1 WHERE segment = ?", segment);
  load();
}

void History::remove(SegmentId segment) {
  database_.run("DELETE FROM history WHERE segment = ?", segment);
  load();
}

SegmentId History::any_settled_by(Instant until) {
  SegmentId found = oldest_ <= rounded(until) ? oldest_segment_ : no_segment;
  database_.query("SELECT segment FROM history WHERE is_passed_over = 1 AND settled_at <= ? LIMIT 1", rounded(until))
      .next(found);
  return found;
}

SegmentId History::first_from(SegmentId start) {
  SegmentId first = no_segment;
  database_.query("SELECT segment FROM history WHERE segment >= ? ORDER BY segment LIMIT 1", start).next(first);
  return first;
}

}  // namespace outbox::store
