#include "store/ops/dead_letters.hpp"

#include <map>

#include "store/ops/walk.hpp"

namespace outbox::store {
namespace {

void take_out(Sink& sink, const Segment& segment, const Match& match) {
  sink.work.erase(match.row);
  sink.work.insert(Work(match.row.progress, segment, match.row.mask - match.messages));
  sink.wake_claims();
}

void requeue_match(Tables& tables, Sink& sink, const Segment& segment, const Match& match, Change& change) {
  (segment.corrupt ? change.corrupt_skipped : change.changed) += match.messages.size();
  if (segment.corrupt) return;
  take_out(sink, segment, match);
  const Progress& dead = match.row.progress;
  const Progress afresh{.priority = dead.priority, .key = dead.key, .requeued_at = tables.now};
  sink.chains.file(Work(afresh, segment, match.messages), tables.now);
}

// Calls `act` for each dead row that holds any of `ids`, and returns the ids that none holds.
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
    for (Work& row : rows) {
      if (const Mask matched = row.mask & wanted; !matched.empty()) act(*segment, Match{std::move(row), matched});
    }
  }
  return missing;
}

}  // namespace

void bury(Tables& tables, Sink& sink, Work row, std::string_view dead_class) {
  row.progress.stage = Stage::dead;
  row.progress.dead_class = dead_class;
  row.progress.died_at = tables.wall;
  if (!sink.policy.dead_blocks_key) row.progress.key = 0;
  const auto messages = row.mask.size();
  sink.work.counters.dead_total += messages;
  sink.dead_log.write(log::Level::warning, fmt::format("sink {0}: {1} dead letter(s), {2}; see `outboxd dead list {0}`",
                                                       sink.policy.name, messages, dead_class));
  sink.chains.file(std::move(row), tables.now);
}

Change requeue(Tables& tables, Sink& sink, std::span<const MessageId> ids) {
  Change change;
  change.missing = for_each_named(tables, sink, ids, [&](const Segment& segment, const Match& match) {
    requeue_match(tables, sink, segment, match, change);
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
  change.missing = for_each_named(tables, sink, ids, [&](const Segment& segment, const Match& match) {
    take_out(sink, segment, match);
    if (match.row.progress.key != 0) sink.chains.mend(match.row.progress.key, tables.now);
    match.messages.for_each([&](std::size_t index) {
      tables.database.run("INSERT INTO deleted VALUES(?, ?)", position_in(segment.id, index), sink.id);
    });
    tables.note_settled(segment.id);
    change.changed += match.messages.size();
  });
  return change;
}

bool was_deleted(Tables& tables, const Sink& sink, Position position) {
  return tables.database.number("SELECT 1 FROM deleted WHERE position = ? AND sink = ?", position, sink.id) != 0;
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
