#include "store/ops/claim.hpp"

#include "store/ops/dead_letters.hpp"
#include "store/ops/selection.hpp"

namespace outbox::store {
namespace {

constexpr std::size_t rows_woken_per_claim = 1024;
constexpr Priority most_urgent_lingering = 21;

bool window_is_full(const Sink& sink) {
  return !sink.health.circuit_open && sink.leases.size() >= sink.pace.batches_in_flight_max();
}

// When the sink may next be handed a batch; `never` until a settlement or an operator changes something.
Instant gate_opens(const Sink& sink) {
  if (!sink.configured) return never;
  // Messages that hang on every attempt could fill a shrunken window, so untried ones may go beside them.
  const bool too_many_batches = window_is_full(sink) && !sink.leases.are_all_retries();
  const bool too_many_messages = sink.policy.is_pull() && sink.work.counters.leased >= sink.policy.max_leased;
  if (too_many_batches || too_many_messages) return never;
  return std::max(sink.health.next_attempt(), sink.pace.next_batch());
}

Claim limits_for(const Sink& sink, Claim claim) {
  const SinkCounters& counters = sink.work.counters;
  auto& messages = claim.max_messages;
  messages = std::min(messages, sink.pace.messages_max(sink.policy));
  if (claim.share_min != 0)
    messages = std::min(messages, std::max(claim.share_min, counters.pending / sink.policy.concurrency));
  if (sink.policy.is_pull()) messages = std::min(messages, sink.policy.max_leased - counters.leased);
  if (sink.health.circuit_open) messages = 1;
  claim.max_bytes = std::min(claim.max_bytes, sink.pace.bytes_max(sink.policy));
  return claim;
}

// Makes rows ready whose backoff is over, and returns when the next one's will be.
Instant wake_due_rows(Sink& sink, Instant now) {
  std::vector<Work> due;
  Instant next_due = never;
  if (sink.has_rows_to_hurry) due = sink.work.retrying(sink.chains.hurried_at).take(rows_woken_per_claim);
  if (due.empty()) {
    sink.has_rows_to_hurry = false;
    auto rows = sink.work.retrying();
    while (auto row = rows.next()) {
      next_due = row->progress.due;
      if (next_due > now || due.size() == rows_woken_per_claim) break;
      due.push_back(std::move(*row));
    }
  }
  for (const Work& row : due) sink.work.set_stage(row, Stage::ready);
  return due.empty() ? next_due : now;
}

bool changes_anything(const Selection::Source& source) {
  return source.segment->corrupt || !(source.taken | source.expired | source.parked).empty();
}

// Looks for a message unlike those that have been failing: of another topic, else never tried, else not lately.
Selection select_other(Tables& tables, Sink& sink, Claim limits) {
  limits.max_messages = 1;
  ProbeRotation& rotation = sink.rotation;
  const auto finds_any = [](const Selection& selection) {
    return std::ranges::any_of(selection.sources, changes_anything);
  };
  if (Selection found(tables, sink, limits, {.topics = ~rotation.topics_tried}); finds_any(found)) return found;
  rotation.topics_tried = 0;
  // Bad messages come in runs, so after a failure take the last untried message in sight, or any. Those that find
  // the sink unavailable must each be tried before they step aside, which goes fastest in order.
  const auto untried = Selection(tables, sink, limits, {.not_tried_after = {}}, SIZE_MAX).passed_over;
  if (untried > 0) {
    const auto place =
        rotation.jumps ? static_cast<std::size_t>(2 * tables.draw_jitter() * static_cast<double>(untried)) : 0;
    return {tables, sink, limits, {.not_tried_after = {}}, std::min(place, untried - 1)};
  }
  if (Selection found(tables, sink, limits, {.not_tried_after = rotation.round_started}); finds_any(found))
    return found;
  rotation.round_started = tables.now - Duration(1);
  return {tables, sink, limits, {}};
}

// Until when a batch that is not full waits for company.
Instant linger_end(const Sink& sink, const Claim& limits, const Selection& selection) {
  const bool sends_batches = limits.share_min == 0;
  if (!sends_batches || sink.policy.batch.linger == Duration::zero() || selection.is_full || selection.is_cut_short ||
      selection.picks.empty()) {
    return {};
  }
  Instant oldest = never;
  for (const auto& source : selection.sources) {
    if (source.taken.empty()) continue;
    if (source.row.progress.priority < most_urgent_lingering) return {};
    oldest = std::min(oldest, source.segment->facts(source.taken.first()).received);
  }
  return oldest + sink.policy.batch.linger;
}

Batch copy_out(const Selection& selection) {
  Batch batch;
  batch.messages.bytes.reserve(selection.bytes + 16 * selection.picks.size());
  batch.messages.records.reserve(selection.picks.size());
  batch.tickets.reserve(selection.picks.size());
  MessageCopier copier;
  for (const auto pick : selection.picks) {
    const auto& source = selection.sources[pick.source];
    copier.copy(source.segment->messages, pick.index, batch.messages);
    batch.tickets.push_back(
        {source.segment->message_id(pick.index), source.row.progress.attempts + 1, source.row.progress.replay});
  }
  return batch;
}

void lease_taken(Tables& tables, Sink& sink, const Selection::Source& source, std::uint64_t token) {
  if (source.taken.empty()) return;
  LeasedRow leased(source.row.progress, source.segment->nonce);
  Progress& progress = leased.row.progress;
  progress.stage = Stage::leased;
  progress.token = token;
  progress.due = sink.policy.is_pull() ? tables.now + sink.policy.lease : never;
  leased.others_passed = progress.tried_at != Instant{} && sink.health.last_pass_started >= progress.tried_at;
  leased.messages.reserve(source.taken.size());
  source.taken.for_each([&](std::size_t index) {
    leased.add(source.segment->facts(index));
    if (const Key key = source.segment->key(index); key != 0) sink.chains.hold(key, tables.now);
  });
  sink.rotation.topics_tried |= leased.row.topics;
  sink.leases.grant(std::move(leased), tables.now);
}

// Files what the claim did not take from a row that it has changed.
void refile_rest(Tables& tables, Sink& sink, const Selection::Source& source) {
  const Progress& progress = source.row.progress;
  const Segment& segment = *source.segment;
  if (segment.corrupt) {
    bury_corrupt(tables, sink, source.row);
  } else {
    RowsByKey expired(progress), parked(progress);
    source.expired.for_each([&](std::size_t index) {
      expired.add(segment.facts(index), sink.policy.dead_blocks_key ? segment.key(index) : 0);
    });
    for (Work& dead : expired.rows) {
      dead.progress.error =
          "older than max_age" + (progress.error.empty() ? "" : "; the last error was " + progress.error);
      bury(tables, sink, std::move(dead), dead_class::expired);
    }
    source.parked.for_each([&](std::size_t index) { parked.add(segment.facts(index), segment.key(index)); });
    for (Work& row : parked.rows) sink.chains.file(std::move(row), tables.now);

    Work rest(progress, segment, source.row.mask - source.taken - source.expired - source.parked);
    rest.progress.due = {};
    sink.chains.file(std::move(rest), tables.now);
  }
  if (progress.key != 0 && source.taken.empty()) sink.chains.mend(progress.key, tables.now);
}

// Returns whether any row changed.
bool apply(Tables& tables, Sink& sink, const Selection& selection, std::uint64_t token) {
  std::vector<const Selection::Source*> changed;
  for (const auto& source : selection.sources) {
    if (!changes_anything(source)) continue;
    changed.push_back(&source);
    sink.work.erase(source.row);
    lease_taken(tables, sink, source, token);
  }
  // Only now that every taken key is held: filing must not make one of their rows ready.
  for (const auto* source : changed) refile_rest(tables, sink, *source);
  return !changed.empty();
}

// Such messages are not damaged, so they must neither die nor be overtaken.
bool pause_for_unknown_encoding(Sink& sink, const Selection& selection) {
  const auto is_unknown = [](const Selection::Source& source) { return source.segment->has_unknown_encoding; };
  if (std::ranges::none_of(selection.sources, is_unknown)) return false;
  sink.health.paused = sink.work.changed = true;
  sink.health.last_error = "its next messages are stored in an encoding of a newer outboxd; run that one and resume";
  sink.claimable_at = never;
  log::error("sink {}: paused: {}", sink.policy.name, sink.health.last_error);
  return true;
}

}  // namespace

Batch claim(Tables& tables, Sink& sink, const Claim& request) {
  const Instant now = tables.now;
  if (now >= sink.claimable_at) sink.claimable_at = gate_opens(sink);
  if (now < sink.claimable_at) return {};
  tables.enrol();
  if (sink.work.counters.pending + sink.work.counters.retrying == 0) {
    sink.claimable_at = never;
    return {};
  }
  // A probe does not wait for backoffs, and all of them end when it passes.
  if (sink.health.circuit_open) sink.hurry(now);
  sink.claimable_at = wake_due_rows(sink, now);

  ProbeRotation& rotation = sink.rotation;
  const bool is_probing = sink.health.is_failing(sink.policy);
  const bool rotates = is_probing && !window_is_full(sink) && rotation.wanted && !rotation.head_is_next;
  if (!is_probing) rotation = {};
  const Claim limits = limits_for(sink, request);
  const auto held_back = is_probing ? 0 : sink.failing_topics.held_back(now);
  if (held_back != 0) sink.claimable_at = std::min(sink.claimable_at, sink.failing_topics.held_until());
  const ReadyFilter filter{.topics = ~held_back, .not_tried_after = window_is_full(sink) ? Instant{} : never};
  const Selection selection = rotates ? select_other(tables, sink, limits) : Selection(tables, sink, limits, filter);
  if (pause_for_unknown_encoding(sink, selection)) return {};
  if (const Instant end = linger_end(sink, limits, selection); now < end) {
    sink.claimable_at = std::min(sink.claimable_at, end);
    return {};
  }

  Batch batch = copy_out(selection);
  batch.lease_token = tables.draw_lease_token();
  batch.lease_until = tables.wall + std::chrono::floor<WallTime::duration>(sink.policy.lease);
  if (apply(tables, sink, selection, batch.lease_token)) {
    sink.wake_claims();
  } else if (selection.is_cut_short) {
    sink.claimable_at = std::min(sink.claimable_at, now + lease_stall_time);
  }
  if (batch.messages.empty()) return {};

  sink.pace.record_claim(sink.policy, batch.messages.size(), selection.bytes, now);
  if (sink.health.circuit_open) sink.health.record_probe(sink.policy, now);
  if (is_probing) rotation.head_is_next = !rotation.head_is_next;
  return batch;
}

}  // namespace outbox::store
