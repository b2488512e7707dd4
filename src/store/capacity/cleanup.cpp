#include "store/capacity/cleanup.hpp"

#include "store/capacity/downsample.hpp"
#include "store/capacity/drop.hpp"
#include "store/capacity/reclaim.hpp"

namespace outbox::store {
namespace {

constexpr int segments_per_step = 32;
// Repacking a segment costs as much as removing several.
constexpr std::uint64_t repacked_bytes_per_step = 256 * KiB;

Instant after(Instant moment, Duration span) { return moment == never ? never : moment + span; }

// Only sealed segments are removed, so a trickle that never fills one has it sealed in the end.
Instant open_segment_expiry(const Tables& tables) {
  return after(tables.open_segment_settled(), std::max<Duration>(tables.options.keep_delivered / 8, 1s));
}

Instant history_expiry(const Tables& tables) { return after(tables.history.oldest(), tables.options.keep_delivered); }

bool should_evict(Tables& tables) {
  const CleanupOptions& cleanup = tables.options.cleanup;
  bool& is_evicting = tables.pressure.is_evicting;
  is_evicting = cleanup.evict_early && tables.space.is_above(is_evicting ? cleanup.target : cleanup.start);
  return is_evicting;
}

// The open segment is left until it is sealed, or a trickle of drops would seal it at every commit.
bool should_remove_withdrawn(const Tables& tables) {
  const auto& segments = tables.pressure.withdrawn_from;
  if (segments.empty() || *segments.begin() == tables.log.open_segment().id) return false;
  double above = tables.options.cleanup.target;
  for (const DownsampleRule& rule : tables.options.downsample) above = std::min(above, rule.above);
  return tables.space.is_above(above);
}

// Calls `remove_oldest` while it says that there is more, for one step. Returns whether that was the end.
bool for_one_step(Tables& tables, const auto& remove_oldest) {
  const auto written_before = tables.log.bytes_written();
  for (int i = 0; i < segments_per_step; ++i) {
    if (!remove_oldest()) return true;
    if (tables.log.bytes_written() - written_before >= repacked_bytes_per_step || tables.space.is_transaction_full()) {
      break;
    }
  }
  return false;
}

void evict_oldest(Tables& tables) {
  const auto removed = remove_history(tables, tables.history.oldest_segment(), false);
  if (removed == 0) return;
  tables.pressure.early_evictions += removed;
  tables.pressure.eviction_log.write(log::Level::info,
                                     "the store is filling, so delivered messages go before keep_delivered");
}

void remove_some_history(Tables& tables) {
  if (open_segment_expiry(tables) <= tables.now) tables.seal_open_segment();
  for_one_step(tables, [&] {
    if (history_expiry(tables) <= tables.now) {
      remove_history(tables, tables.history.oldest_segment(), false);
    } else if (should_remove_withdrawn(tables)) {
      remove_withdrawn(tables, *tables.pressure.withdrawn_from.begin());
    } else if (should_evict(tables) && tables.history.oldest() <= tables.now) {
      evict_oldest(tables);
    } else {
      return false;
    }
    tables.space.measure();
    return true;
  });
}

}  // namespace

Instant next_chore(Tables& tables) {
  if (tables.space.size_after_peak() || should_remove_withdrawn(tables)) return {};
  Instant next = std::min({open_segment_expiry(tables), history_expiry(tables), tables.dedupe.next_expiry()});
  if (should_evict(tables)) next = std::min(next, tables.history.oldest());
  for (const Sink& sink : tables.sinks) next = std::min({next, next_drop(tables, sink), sink.leases.next_expiry()});
  for (const DownsampleRule& rule : tables.options.downsample) next = std::min(next, next_downsampling(tables, rule));
  return next;
}

void run_chores(Tables& tables) {
  const Instant now = tables.now;
  for (Sink& sink : tables.sinks) {
    if (next_drop(tables, sink) <= now) drop_some(tables, sink);
  }
  remove_some_history(tables);
  if (tables.dedupe.next_expiry() <= now) tables.dedupe.expire_some(now);
  for (const DownsampleRule& rule : tables.options.downsample) {
    if (next_downsampling(tables, rule) <= now && !should_remove_withdrawn(tables)) downsample_some(tables, rule);
  }
  if (const auto size = tables.space.size_after_peak()) tables.space.shrink_towards(*size);
}

bool reclaim_some_room(Tables& tables) {
  if (const auto& withdrawn = tables.pressure.withdrawn_from; !withdrawn.empty()) {
    remove_withdrawn(tables, *withdrawn.begin());
    return true;
  }
  if (!tables.options.cleanup.evict_early) return false;
  tables.record_settled();
  if (tables.history.oldest() == never && tables.open_segment_settled() != never) tables.seal_open_segment();
  if (tables.history.oldest() == never) return false;
  evict_oldest(tables);
  return true;
}

Change purge(Tables& tables, Instant until) {
  tables.record_settled();
  Change change;
  // Its messages may have been settled at any time since the first, so only a purge of everything can take them.
  const bool takes_all = History::rounded(until) + 1s >= History::rounded(tables.now);
  if (takes_all && tables.open_segment_settled() <= until) {
    change.changed = remove_history(tables, tables.log.open_segment().id, true);
  }
  const bool is_done = for_one_step(tables, [&] {
    const SegmentId segment = tables.history.any_settled_by(until);
    if (segment == no_segment) return false;
    change.changed += remove_history(tables, segment, true);
    change.next = position_in(segment);
    return true;
  });
  if (is_done) change.next.reset();
  return change;
}

}  // namespace outbox::store
