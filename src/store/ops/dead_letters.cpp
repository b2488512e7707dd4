#include "store/ops/dead_letters.hpp"

#include <map>

#include "store/ops/withdraw.hpp"

namespace outbox::store {
namespace {

void requeue_match(Tables& tables, Sink& sink, const Segment& segment, const Match& match, Change& change) {
  const bool is_lost = !segment.holds(match.messages.first());
  (is_lost ? change.corrupt_skipped : change.changed) += match.messages.size();
  if (is_lost) return;
  take_out(sink, segment, match);
  const Progress& dead = match.row.progress;
  const Progress afresh{.priority = dead.priority, .key = dead.key, .requeued_at = tables.now, .replay = dead.replay};
  sink.chains.file(Work(afresh, segment, match.messages), tables.now);
}

// Calls `act` with each segment's dead rows that hold any of `ids`, and returns the ids that none holds.
std::vector<MessageId> for_each_named(Tables& tables, Sink& sink, std::span<const MessageId> ids, const auto& act) {
  std::map<SegmentId, std::vector<MessageId>> by_segment;
  for (const MessageId& id : ids) by_segment[segment_of(id.position)].push_back(id);

  std::vector<MessageId> missing;
  for (const auto& [segment_id, named] : by_segment) {
    auto rows = sink.work.in_segment(segment_id, true);
    const auto segment = rows.empty() ? nullptr : tables.log.read(segment_id);
    Mask dead, wanted;
    for (const Work& row : rows) dead = dead | row.mask;
    for (const MessageId& id : named) {
      if (dead.has(index_of(id.position)) && id.nonce == segment->nonce) {
        wanted.add(index_of(id.position));
      } else {
        missing.push_back(id);
      }
    }
    std::vector<Match> matches;
    for (Work& row : rows) {
      if (const Mask matched = row.mask & wanted; !matched.empty()) matches.push_back({std::move(row), matched});
    }
    if (!matches.empty()) act(*segment, matches);
  }
  return missing;
}

}  // namespace

void bury(Tables& tables, Sink& sink, Work row, std::string_view dead_class) {
  row.progress.stage = Stage::dead;
  row.progress.dead_class = dead_class;
  row.progress.died_at = tables.wall;
  row.progress.due = tables.now;
  if (!sink.policy.dead_blocks_key) row.progress.key = 0;
  const auto messages = row.mask.size();
  sink.work.counters.dead_total += messages;
  sink.dead_log.write(log::Level::warning, fmt::format("sink {0}: {1} dead letter(s), {2}; see `outboxd dead list {0}`",
                                                       sink.policy.name, messages, dead_class));
  if (tables.space.is_scarce()) sink.work.absorb_alike(row);
  sink.chains.file(std::move(row), tables.now);
}

void bury_corrupt(Tables& tables, Sink& sink, Work row) {
  row.progress.error = "the stored message is damaged: it does not match its checksum";
  bury(tables, sink, std::move(row), dead_class::corrupt);
}

Change requeue(Tables& tables, Sink& sink, std::span<const MessageId> ids) {
  Change change;
  change.missing = for_each_named(tables, sink, ids, [&](const Segment& segment, const std::vector<Match>& matches) {
    for (const Match& match : matches) requeue_match(tables, sink, segment, match, change);
  });
  return change;
}

Change requeue(Tables& tables, Sink& sink, const Filter& filter, Position start) {
  Change change;
  change.next = walk(tables, sink, filter, start, [&](const Segment& segment, const std::vector<Match>& matches) {
    for (const Match& match : matches) requeue_match(tables, sink, segment, match, change);
    return Mask::none;
  });
  return change;
}

Change delete_dead(Tables& tables, Sink& sink, std::span<const MessageId> ids) {
  Change change;
  change.missing = for_each_named(tables, sink, ids, [&](const Segment& segment, const std::vector<Match>& matches) {
    change.changed += withdraw(tables, sink, segment, matches);
  });
  return change;
}

void unblock_keys(Tables& tables, Sink& sink) {
  if (sink.work.counters.blocked_keys == 0) return;
  for (Work& row : sink.work.blocking().take()) {
    sink.work.erase(row);
    const Key key = std::exchange(row.progress.key, 0);
    sink.work.insert(row);
    sink.chains.mend(key, tables.now);
  }
}

}  // namespace outbox::store
