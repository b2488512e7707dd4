#include "store/ops/selection.hpp"

namespace outbox::store {
namespace {

constexpr std::size_t segments_read_max = 16;
constexpr std::size_t bytes_read_max = 8 * MiB;

// Parking costs a row for each key in each segment, so it is cheap only for few keys.
constexpr std::size_t keys_parked_freely = 32;
constexpr std::size_t keys_parked_when_stalled = 256;

}  // namespace

Selection::Selection(Tables& tables, Sink& sink, const Claim& limits, const ReadyFilter& filter,
                     std::size_t to_pass_over)
    : tables_(tables), sink_(sink), limits_(limits), filter_(filter), to_pass_over_(to_pass_over) {
  scan_ready_rows();
  if (is_cut_short && may_park_) park_obstructions();
  if (limits.several_per_key) follow_chains();
}

void Selection::scan_ready_rows() {
  auto rows = sink_.work.ready(filter_);
  for (auto next = rows.next(); next && !is_full;) {
    if (!may_read(*next)) {
      is_cut_short = !is_full;
      return;
    }
    scan_interleaved(rows, next);
  }
}

// Goes through the rows of one segment and priority in the order of their messages, fetching each as it is reached.
void Selection::scan_interleaved(WorkRows& rows, std::optional<Work>& next) {
  const auto segment = next->segment;
  const auto priority = next->progress.priority;
  std::array<std::uint32_t, segment_messages_max> source_of;
  Mask members;
  for (std::size_t at = 0; !is_full; ++at) {
    const std::size_t joins_at =
        next && next->segment == segment && next->progress.priority == priority ? next->mask.first() : Mask::none;
    for (at = members.first(at); at < joins_at && !is_full; at = members.first(at + 1)) consider(source_of[at], at);
    if (joins_at == Mask::none || is_full) return;
    const auto source = add_source(*std::exchange(next, rows.next()));
    sources[source].row.mask.for_each([&](std::size_t index) { source_of[index] = source; });
    members = members | sources[source].row.mask;
    at = joins_at;
    consider(source, at);
  }
}

// A chain's first row may be small; the rows that wait behind it can join the same batch.
void Selection::follow_chains() {
  segments_read_ = bytes_read_ = 0;
  const auto used_up = [&](std::size_t source) { return (sources[source].row.mask - sources[source].taken).empty(); };
  for (std::size_t head = 0, heads = sources.size(); head < heads && !is_full; ++head) {
    if (sources[head].row.progress.key == 0 || !used_up(head)) continue;
    auto chain = sink_.work.chain(sources[head].row.progress.key);
    chain.next();
    for (auto row = chain.next(); row; row = chain.next()) {
      if (row->progress.stage != Stage::waiting || !sink_.chains.is_due(row->progress, tables_.now) || !may_read(*row))
        break;
      const auto source = add_source(std::move(*row));
      const Mask& members = sources[source].row.mask;
      for (auto at = members.first(); at != Mask::none && !is_full; at = members.first(at + 1)) consider(source, at);
      if (!used_up(source)) break;
    }
  }
}

// Messages of held keys fill all that a claim looks at. Moving them aside lets claims reach what lies behind. When
// the keys are many and their leases young, the sink is simply busy, and waiting is cheaper.
void Selection::park_obstructions() {
  const auto is_obstruction = [&](Key key) {
    if (skipped_keys_ <= keys_parked_freely) return true;
    const Instant since = sink_.chains.held_since(key).value_or(tables_.now);
    const bool overtaken = since < sink_.health.last_pass_started;
    return tables_.now - since >= lease_stall_time && (overtaken || skipped_keys_ <= keys_parked_when_stalled);
  };
  if (skipped_keys_ > keys_parked_freely && tables_.now - sink_.leases.oldest_start() < lease_stall_time) return;
  for (Source& source : sources) {
    source.skipped.for_each([&](std::size_t index) {
      if (is_obstruction(source.segment->key(index))) source.parked.add(index);
    });
  }
}

bool Selection::may_read(const Work& row) {
  // Saves unpacking a large message only to find that it does not fit.
  is_full =
      !picks.empty() && (picks.size() == limits_.max_messages ||
                         (row.mask.size() == 1 && row.bytes > limits_.max_bytes - std::min(bytes, limits_.max_bytes)));
  const bool is_read = !sources.empty() && sources.back().row.segment == row.segment;
  return !is_full && (is_read || (segments_read_ < segments_read_max && bytes_read_ < bytes_read_max));
}

std::uint32_t Selection::add_source(Work row) {
  const bool is_read = !sources.empty() && sources.back().row.segment == row.segment;
  auto segment = is_read ? sources.back().segment : tables_.log.read(row.segment);
  if (!is_read) {
    ++segments_read_;
    bytes_read_ += segment->content_bytes();
  }
  sources.push_back({std::move(row), std::move(segment)});
  return static_cast<std::uint32_t>(sources.size() - 1);
}

Selection::KeyPlan& Selection::plan_for(const Facts& message, const Work& row) {
  const Key key = message.key;
  const auto [entry, is_new] = keys_.try_emplace(key);
  KeyPlan& plan = entry->second;
  if (is_new) {
    plan.plan = sink_.chains.held_since(key) ? Plan::skip
                : row.progress.key != 0      ? Plan::take_from_chain
                : !sink_.chains.exists(key)  ? Plan::take
                : may_park_                  ? Plan::park
                                             : Plan::defer;
    if (plan.plan == Plan::defer) plan.chain_start = sink_.work.chain(key).next().value_or(row).position();
  }
  if (plan.plan == Plan::defer && row.progress.key != 0) plan.plan = Plan::take_from_chain;
  if (plan.plan == Plan::defer && message.position < plan.chain_start) plan.plan = Plan::park;
  return plan;
}

void Selection::consider(std::uint32_t source_number, std::size_t index) {
  Source& source = sources[source_number];
  const Progress& progress = source.row.progress;
  const Facts message = source.segment->facts(index);
  // A corrupt segment's messages have no topic, and so stop here.
  if ((message.topic_bit & filter_.topics) == 0) return;
  const bool expired = progress.expiry(message, sink_.policy.retry) <= tables_.now;

  KeyPlan no_key;
  KeyPlan& key = message.key == 0 ? no_key : plan_for(message, source.row);
  const bool will_block_key = expired && sink_.policy.dead_blocks_key;
  if (will_block_key && key.any_taken) key.plan = Plan::skip;
  const bool in_chain = progress.key != 0;
  const Plan taking = in_chain ? Plan::take_from_chain : Plan::take;
  if (key.plan == taking && !expired && passed_over < to_pass_over_) {
    ++passed_over;
    if (message.key == 0) return;
    key.plan = Plan::skip;
  }
  if (key.plan != taking) {
    if (in_chain) return;
    if (key.plan == Plan::park && (may_park_ || message.position < key.chain_start)) return source.parked.add(index);
    if (!std::exchange(key.any_skipped, true)) ++skipped_keys_;
    return source.skipped.add(index);
  }

  if (expired) {
    if (will_block_key) key.plan = Plan::park;
    return source.expired.add(index);
  }
  const auto size = source.segment->weight(index);
  is_full = !fits(progress, size);
  if (is_full) return;
  source.taken.add(index);
  picks.push_back({source_number, static_cast<std::uint32_t>(index)});
  bytes += size;
  key.any_taken = true;
  if (!limits_.several_per_key) key.plan = Plan::skip;
  is_full = picks.size() == limits_.max_messages;
}

bool Selection::fits(const Progress& progress, std::size_t size) {
  const auto batch_limit = limits_.as_one ? progress.batch_limit : 0;
  if (!picks.empty()) return batch_limit == batch_limit_ && bytes + size <= limits_.max_bytes;
  batch_limit_ = batch_limit;
  if (batch_limit != 0) limits_.max_messages = std::min<std::size_t>(limits_.max_messages, batch_limit);
  return true;
}

}  // namespace outbox::store
