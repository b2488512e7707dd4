#include "store/capacity/drop.hpp"

#include "store/ops/withdraw.hpp"

namespace outbox::store {
namespace {

// Enough to keep up with the largest commits.
constexpr int walks_per_step = 16;
constexpr std::size_t dead_rows_per_step = 16;

void count_dropped(Sink& sink, std::size_t messages, std::string_view policy) {
  if (messages == 0) return;
  sink.work.counters.dropped_total += messages;
  sink.drop_log.write(log::Level::warning,
                      fmt::format("sink {}: dropped {} message(s) as {} asks; {} in all", sink.policy.name, messages,
                                  policy, sink.work.counters.dropped_total));
}

bool has_excess(const Sink& sink) {
  const BacklogLimit& limit = sink.policy.max_backlog;
  return sink.configured && limit.drops_oldest && limit.is_exceeded_by(sink.backlog()) &&
         sink.backlog().messages > sink.work.counters.leased;
}

Instant dead_expiry(const Tables& tables, const Sink& sink) {
  const Duration keep = tables.options.keep_dead;
  return keep == Duration::zero() || sink.work.counters.dead == 0 ? never : sink.first_death + keep;
}

void drop_excess(Tables& tables, Sink& sink) {
  const auto drop_oldest = [&](const Segment& segment, std::vector<Match> matches) {
    const Mask waiting = members_of(matches);
    Mask oldest;
    Load load = sink.backlog();
    for (auto at = waiting.first(); at != Mask::none && sink.policy.max_backlog.is_exceeded_by(load);
         at = waiting.first(at + 1)) {
      oldest.add(at);
      load.remove(segment.facts(at).size);
    }
    count_dropped(sink, withdraw(tables, sink, segment, narrowed(std::move(matches), oldest)), "max_backlog");
    return has_excess(sink) ? Mask::none : 0;
  };
  std::optional<Position> next = 0;
  for (int i = 0; i < walks_per_step && next && has_excess(sink); ++i) {
    next = walk(tables, sink, {.skips_leased = true}, *next, drop_oldest);
  }
}

void drop_expired_dead(Tables& tables, Sink& sink) {
  for (Work& row : sink.work.dead_by_age().take(dead_rows_per_step)) {
    sink.first_death = row.progress.due;
    if (dead_expiry(tables, sink) > tables.now) return;
    const auto segment = tables.log.read(row.segment);
    const Mask all = row.mask;
    count_dropped(sink, withdraw(tables, sink, *segment, {{std::move(row), all}}), "keep_dead");
  }
}

}  // namespace

Instant next_drop(const Tables& tables, const Sink& sink) {
  return has_excess(sink) ? Instant{} : dead_expiry(tables, sink);
}

void drop_some(Tables& tables, Sink& sink) {
  if (has_excess(sink)) drop_excess(tables, sink);
  if (dead_expiry(tables, sink) <= tables.now) drop_expired_dead(tables, sink);
}

bool drop_from_oldest_segment(Tables& tables) {
  const auto& topics = tables.options.droppable_topics;
  if (topics.empty()) return false;
  std::uint64_t topic_bits = 0;
  for (const auto& topic : topics) topic_bits |= topic_bit(topic);

  Bookmark& bookmark = tables.pressure.dropping;
  // What was leased when the search passed it may be waiting again.
  if (tables.now >= bookmark.next_look) bookmark = {0, tables.now + 1min};
  const auto id = next_waiting_segment(tables, bookmark.segment, topic_bits);
  // More may yet join the open segment.
  const SegmentId open = tables.log.open_segment().id;
  bookmark.segment = std::min(id.value_or(open) + 1, open);
  if (!id) return false;

  const auto segment = tables.log.read(*id);
  const Holders holders(tables, *id, [](const Progress&) { return true; });
  Mask droppable;
  holders.free_to_take().for_each([&](std::size_t index) {
    if (segment->holds(index) && std::ranges::count(topics, segment->messages.envelope(index).topic) != 0) {
      droppable.add(index);
    }
  });
  for (Sink& sink : tables.sinks) {
    count_dropped(sink, withdraw(tables, sink, *segment, holders.matches(sink, droppable)), "a topic's when_full");
  }
  return !droppable.empty() || *id != open;
}

}  // namespace outbox::store
