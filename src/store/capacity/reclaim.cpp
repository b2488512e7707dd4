#include "store/capacity/reclaim.hpp"

namespace outbox::store {
namespace {

Mask still_to_do(Tables& tables, SegmentId segment) {
  if (segment == tables.log.open_segment().id) tables.seal_open_segment();
  Mask members;
  for (Sink& sink : tables.sinks) members = members | sink.work.members(segment);
  return members;
}

// Nothing if it was not worth it.
std::optional<std::size_t> keep_only(Tables& tables, SegmentId segment, const Mask& survivors, bool insists) {
  const Messages outline = tables.log.outline(segment);
  Load all, expendable;
  for (std::size_t i = 0; i < outline.size(); ++i) {
    if (outline.envelope(i).topic.empty()) continue;
    const std::size_t size = outline.records[i].payload.size + 1;
    all.add(size);
    if (!survivors.has(i)) expendable.add(size);
  }

  if (survivors.empty()) {
    tables.log.remove(segment);
    tables.forget(segment);
  } else if (expendable.messages > 0) {
    // Each repacking then gains an eighth, which bounds the work that a slowly draining segment can cause.
    if (!insists && expendable.bytes < all.bytes / 8) return std::nullopt;
    if (!tables.log.repack(segment, survivors)) return 0;
  }
  tables.routing.keep_only(segment, survivors);
  tables.note_removed(expendable.messages);
  return expendable.messages;
}

}  // namespace

std::size_t remove_history(Tables& tables, SegmentId segment, bool insists) {
  const auto removed = keep_only(tables, segment, still_to_do(tables, segment), insists);
  if (removed) {
    tables.forget(segment);
  } else {
    tables.history.pass_over(segment);
  }
  return removed.value_or(0);
}

std::size_t remove_withdrawn(Tables& tables, SegmentId segment) {
  tables.pressure.withdrawn_from.erase(segment);
  Mask survivors = still_to_do(tables, segment);
  const auto content = tables.log.read(segment);
  if (content->corrupt) return 0;
  for (Sink& sink : tables.sinks) survivors = survivors | tables.routing.owed(*content, sink.id);
  return keep_only(tables, segment, survivors, false).value_or(0);
}

}  // namespace outbox::store
