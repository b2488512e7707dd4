#include "store/log/history.hpp"

namespace outbox::store {

void History::load() {
  oldest_ = never;
  database_.query("SELECT * FROM history ORDER BY settled_at, segment LIMIT 1").next(oldest_, oldest_segment_);
}

void History::add(SegmentId segment, Instant now) {
  database_.run("REPLACE INTO history VALUES(?, ?)", now, segment);
  if (oldest_ == never) load();
}

SegmentId History::take_oldest() {
  const auto segment = oldest_segment_;
  database_.run("DELETE FROM history WHERE settled_at = ? AND segment = ?", oldest_, segment);
  load();
  return segment;
}

}  // namespace outbox::store
