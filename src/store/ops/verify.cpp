#include "store/ops/verify.hpp"

#include "store/ops/dead_letters.hpp"
#include "store/ops/walk.hpp"

namespace outbox::store {
namespace {

constexpr std::size_t pages_per_step = 512;

// Returns how many rows it read.
std::size_t check_segment(Tables& tables, const Segment& segment, Verification& state) {
  for (std::size_t i = 0; i < segment.messages.size(); ++i) state.messages += segment.holds(i) ? 1 : 0;
  Mask needed;
  std::size_t rows_read = 0;
  for (Sink& sink : tables.sinks) {
    auto rows = sink.work.in_segment(segment.id);
    rows_read += rows.size();
    sink.work.audit(segment.id, rows);
    if (!segment.corrupt || segment.has_unknown_encoding) continue;
    for (Work& row : rows) {
      needed = needed | row.mask;
      if (row.progress.stage == Stage::leased || row.progress.stage == Stage::dead) continue;
      sink.work.erase(row);
      bury_corrupt(tables, sink, row);
      if (row.progress.key != 0) sink.chains.mend(row.progress.key, tables.now);
    }
  }
  state.corrupt_messages += needed.size();
  return rows_read;
}

}  // namespace

void verify(Tables& tables, Verification& state) {
  if (state.next_page) {
    state.next_page = tables.database.check_pages(*state.next_page, pages_per_step);
    const auto all_pages = static_cast<std::uint64_t>(tables.database.number("PRAGMA page_count"));
    state.pages = state.next_page ? *state.next_page - 1 : all_pages;
    state.progress = static_cast<double>(state.pages) / static_cast<double>(all_pages) / 2;
    return;
  }

  tables.enrol();
  const SegmentId open = tables.log.open_segment().id;
  // A rollback, or a new sink, means starting again.
  const auto is_in_step = [&](const Sink& sink) { return sink.work.audited_below() == segment_of(state.next); };
  if (state.next == 0 || !std::ranges::all_of(tables.sinks, is_in_step)) {
    state.next = state.messages = state.corrupt_messages = 0;
    for (Sink& sink : tables.sinks) sink.work.start_audit();
  }
  const auto next_from = [&](SegmentId id) {
    SegmentId next = id > open ? no_segment : std::min(tables.log.first_from(id), open);
    for (Sink& sink : tables.sinks) next = std::min(next, sink.work.first_held(id));
    return next;
  };
  const auto next = visit_segments(tables, state.next, next_from,
                                   [&](const Segment& segment) { return check_segment(tables, segment, state); });
  state.is_done = !next;
  if (next) {
    state.next = *next;
    const SegmentId first = std::min(next_from(0), segment_of(*next));
    state.progress = 0.5 + static_cast<double>(segment_of(*next) - first) / static_cast<double>(open + 1 - first) / 2;
    return;
  }
  for (Sink& sink : tables.sinks) {
    const auto repaired = sink.work.finish_audit();
    if (repaired > 0) log::warning("sink {}: {} counter(s) were wrong and are repaired", sink.policy.name, repaired);
    state.repaired_counters += repaired;
    sink.wake_claims();
  }
}

}  // namespace outbox::store
