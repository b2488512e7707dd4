#include "store/queue/routing.hpp"

#include <algorithm>

namespace outbox::store {
namespace {

Mask named_in_envelopes(const Segment& segment, SinkId sink) {
  Mask named;
  for (std::size_t i = 0; i < segment.messages.size(); ++i) {
    if (std::ranges::count(segment.messages.envelope(i).sinks, sink) != 0) named.add(i);
  }
  return named;
}

}  // namespace

Mask Routing::owed(const Segment& segment, SinkId sink) {
  Blob exceptions;
  auto row = database_.query("SELECT mask FROM rerouted WHERE segment = ? AND sink = ?", segment.id, sink);
  row.next(exceptions);
  return named_in_envelopes(segment, sink) ^ Mask::from_bytes(exceptions.bytes);
}

void Routing::set_owed(const Segment& segment, SinkId sink, const Mask& owed) {
  write(segment.id, sink, named_in_envelopes(segment, sink) ^ owed);
}

void Routing::keep_only(SegmentId segment, const Mask& survivors) {
  std::vector<std::pair<SinkId, Mask>> kept;
  {
    auto rows = database_.query("SELECT sink, mask FROM rerouted WHERE segment = ?", segment);
    SinkId sink = 0;
    for (Blob mask; rows.next(sink, mask);) kept.emplace_back(sink, Mask::from_bytes(mask.bytes) & survivors);
  }
  for (const auto& [sink, exceptions] : kept) write(segment, sink, exceptions);
}

void Routing::write(SegmentId segment, SinkId sink, const Mask& exceptions) {
  if (exceptions.empty()) return database_.run("DELETE FROM rerouted WHERE segment = ? AND sink = ?", segment, sink);
  database_.run("REPLACE INTO rerouted VALUES(?, ?, ?)", segment, sink, Blob{exceptions.bytes()});
}

}  // namespace outbox::store
