#include "store/ops/inspect.hpp"

#include "core/refusal.hpp"
#include "store/ops/walk.hpp"

namespace outbox::store {
namespace {

Duration time_until(Instant moment, Instant now) { return std::max(moment - now, Duration::zero()); }

std::string_view state_of(const Sink& sink, Instant now) {
  if (!sink.configured) return "orphaned";
  if (sink.health.paused) return "paused";
  if (sink.health.circuit_open) return "circuit_open";
  return sink.health.next_attempt() > now ? "backing_off" : "ok";
}

Standing standing_of(Tables& tables, Sink& sink, const Progress& progress, const Facts& message) {
  Standing standing{sink.policy.name, progress.state(), progress.attempts, progress.error};
  const bool behind_key =
      progress.stage == Stage::waiting || (progress.key == 0 && message.key != 0 &&
                                           (sink.chains.held_since(message.key) || sink.chains.exists(message.key)));
  if (progress.stage == Stage::dead) {
    standing.dead_class = progress.dead_class;
    standing.died_at = progress.died_at;
    standing.blocks_key = progress.key != 0;
  } else if (progress.stage == Stage::leased) {
    standing.waiting_for = "receiver";
  } else if (behind_key) {
    standing.waiting_for = "ordering_key";
  } else if (const auto state = state_of(sink, tables.now); state != "ok") {
    standing.waiting_for = state;
  } else if (progress.stage == Stage::retrying && progress.due > tables.now) {
    standing.waiting_for = "backoff";
    standing.next_attempt_in = progress.due - tables.now;
  } else {
    standing.waiting_for = "turn";
  }
  return standing;
}

MessageView view_of(const Segment& segment, std::size_t index) {
  MessageView view{segment.message_id(index)};
  if (segment.holds(index)) MessageCopier().copy(segment.messages, index, view.content);
  return view;
}

std::optional<Work> row_holding(Sink& sink, Position position) {
  for (Work& row : sink.work.in_segment(segment_of(position))) {
    if (row.mask.has(index_of(position))) return std::move(row);
  }
  return std::nullopt;
}

Instant oldest_unenrolled(const Tables& tables, const Sink& sink) {
  const Messages& newest = tables.log.open_segment().messages;
  std::size_t i = tables.first_unenrolled();
  while (std::ranges::count(newest.envelope(i).sinks, sink.id) == 0) ++i;
  return newest.records[i].received;
}

}  // namespace

std::vector<SinkStatus> sink_statuses(Tables& tables) {
  std::vector<SinkStatus> statuses;
  for (Sink& sink : tables.sinks) {
    const auto oldest = sink.work.from(0, false).next();
    const Instant received = oldest                         ? oldest->received
                             : sink.unenrolled.messages > 0 ? oldest_unenrolled(tables, sink)
                                                            : tables.now;
    SinkCounters counters = sink.work.counters;
    counters.pending += sink.unenrolled.messages;
    counters.backlog_bytes += sink.unenrolled.bytes;
    statuses.push_back({sink.policy.name, state_of(sink, tables.now), counters, sink.health, tables.now - received,
                        sink.health.paused ? Duration::zero() : time_until(sink.health.next_attempt(), tables.now),
                        sink.delivery_seconds});
  }
  std::erase_if(statuses, [](const SinkStatus& status) {
    return status.state == "orphaned" && status.counters.backlog() + status.counters.dead == 0;
  });
  return statuses;
}

MessageView look_up(Tables& tables, const MessageId& id) {
  tables.enrol();
  const auto segment = tables.log.read(segment_of(id.position));
  const auto index = index_of(id.position);
  if (segment->nonce == id.nonce) {
    MessageView view = view_of(*segment, index);
    for (Sink& sink : tables.sinks) {
      if (const auto row = row_holding(sink, id.position)) {
        view.standings.push_back(standing_of(tables, sink, row->progress, segment->facts(index)));
      } else if (segment->holds(index) && tables.routing.owed(*segment, sink.id).has(index)) {
        view.standings.push_back({sink.policy.name, State::delivered});
      }
    }
    if (!view.standings.empty()) return view;
  }
  throw Refusal(Code::not_found,
                "no stored message has this id; it may have been deleted, or delivered and since removed");
}

Page list(Tables& tables, Sink& sink, const Filter& filter, Position start, std::size_t limit) {
  Page page;
  page.next = walk(tables, sink, filter, start, [&](const Segment& segment, const std::vector<Match>& matches) {
    std::array<const Progress*, segment_messages_max> progress_of{};
    for (const Match& match : matches) {
      match.messages.for_each([&](std::size_t index) { progress_of[index] = &match.row.progress; });
    }
    for (std::size_t index = 0; index < progress_of.size(); ++index) {
      if (!progress_of[index]) continue;
      if (page.messages.size() == limit || page.bytes >= Page::bytes_max) return index;
      if (segment.holds(index)) page.bytes += segment.weight(index);
      page.messages.push_back(view_of(segment, index));
      page.messages.back().standings = {standing_of(tables, sink, *progress_of[index], segment.facts(index))};
    }
    return Mask::none;
  });
  return page;
}

}  // namespace outbox::store
