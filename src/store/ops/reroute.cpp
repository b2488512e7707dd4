#include "store/ops/reroute.hpp"

#include <map>

#include "core/refusal.hpp"
#include "store/ops/withdraw.hpp"

namespace outbox::store {
namespace {

void require_configured(const Sink& sink) {
  if (sink.configured) return;
  throw Refusal(Code::conflict, fmt::format("the sink '{}' is not in the configuration", sink.policy.name));
}

std::size_t replay_segment(Tables& tables, Sink& sink, const Segment& segment, const Replay& which) {
  std::map<Priority, Work> rows;
  (tables.routing.owed(segment, sink.id) - sink.work.members(segment.id)).for_each([&](std::size_t index) {
    if (!segment.holds(index)) return;
    const Envelope& envelope = segment.messages.envelope(index);
    const WallTime received = segment.messages.records[index].received_wall;
    if (received < which.since || received > which.until || (!which.topic.empty() && envelope.topic != which.topic)) {
      return;
    }
    const Progress afresh{.priority = envelope.priority, .requeued_at = tables.now, .replay = which.number};
    rows.try_emplace(envelope.priority, afresh).first->second.add(segment.facts(index));
  });
  std::size_t messages = 0;
  for (const auto& row : rows) {
    sink.work.insert(row.second);
    messages += row.second.mask.size();
  }
  sink.wake_claims();
  return messages;
}

// Leaves what is leased, and what must not overtake that.
Mask staying(const Segment& segment, const std::vector<Work>& rows, HeldKeys& held) {
  Mask leased, staying;
  for (const Work& row : rows) {
    if (row.progress.stage == Stage::leased) leased = leased | row.mask;
  }
  for (std::size_t index = 0; index < segment_messages_max && !(held.empty() && leased.empty()); ++index) {
    const Key key = segment.facts(index).key;
    if (leased.has(index) && key != 0) held.insert(key);
    if (leased.has(index) || held.contains(key)) staying.add(index);
  }
  return staying;
}

// Withdraws the rest, oldest first, and shows it to `take_over`.
Change clear(Tables& tables, Sink& sink, Position start, HeldKeys& held, const auto& take_over) {
  tables.enrol();
  Change change;
  const auto next_from = [&](SegmentId id) { return sink.work.first_held(id); };
  change.next = visit_segments(tables, start, next_from, [&](const Segment& segment) {
    auto rows = sink.work.in_segment(segment.id);
    const Mask stays = staying(segment, rows, held);
    std::vector<Match> matches;
    for (Work& row : rows) {
      const Mask goes = row.mask - stays;
      change.left += row.mask.size() - goes.size();
      (row.progress.stage == Stage::dead ? change.dead : change.changed) += goes.size();
      if (!goes.empty()) matches.push_back({std::move(row), goes});
    }
    withdraw(tables, sink, segment, matches);
    take_over(segment, matches);
    return rows.size();
  });
  return change;
}

}  // namespace

Change replay(Tables& tables, Sink& sink, const Replay& which, Position start) {
  require_configured(sink);
  tables.enrol();
  tables.record_settled();
  const SegmentId open = tables.log.open_segment().id;
  const auto next_from = [&](SegmentId id) {
    return id > open ? no_segment : std::min(tables.history.first_from(id), open);
  };
  Change change;
  change.next = visit_segments(tables, start, next_from, [&](const Segment& segment) {
    change.changed += replay_segment(tables, sink, segment, which);
    return std::size_t{1};
  });
  return change;
}

Change move(Tables& tables, Sink& from, Sink& to, Position start, HeldKeys& held) {
  require_configured(to);
  if (&from == &to) throw Refusal(Code::invalid_request, "a backlog cannot be moved to its own sink");
  return clear(tables, from, start, held, [&](const Segment& segment, std::vector<Match> matches) {
    const Mask owed = tables.routing.owed(segment, to.id) | to.work.members(segment.id);
    std::ranges::sort(matches, {}, [](const Match& match) { return match.row.position(); });
    for (const Match& match : matches) {
      const Progress& before = match.row.progress;
      const Progress afresh{
          .priority = before.priority, .key = before.key, .requeued_at = tables.now, .replay = before.replay};
      Work row(before.stage == Stage::dead ? before : afresh, segment, match.messages - owed);
      if (before.stage == Stage::dead) {
        to.first_death = std::min(to.first_death, before.due);
        if (!to.policy.dead_blocks_key) row.progress.key = 0;
      }
      to.chains.file(std::move(row), tables.now);
    }
    tables.routing.set_owed(segment, to.id, owed | members_of(matches));
    to.wake_claims();
  });
}

Change discard(Tables& tables, Sink& sink, Position start) {
  if (sink.configured) {
    throw Refusal(Code::conflict, fmt::format("only an orphaned sink's backlog can be discarded; remove '{}' from the "
                                              "configuration and reload first",
                                              sink.policy.name));
  }
  HeldKeys held;
  return clear(tables, sink, start, held, [&](const Segment& /*segment*/, const std::vector<Match>& matches) {
    sink.work.counters.dropped_total += members_of(matches).size();
  });
}

}  // namespace outbox::store
