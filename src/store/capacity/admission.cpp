#include "store/capacity/admission.hpp"

#include "store/capacity/cleanup.hpp"
#include "store/capacity/drop.hpp"

namespace outbox::store {
namespace {

// Bounds how long a request can search for room without finding any. The next one goes on from there.
constexpr int fruitless_tries_max = 256;

// No less than the messages will take on disk, with their records, dedupe entries and the pages' slack.
std::uint64_t size_when_stored(const Messages& messages) {
  std::uint64_t bytes = messages.bytes.size() + 48 * messages.size();
  for (const Envelope& envelope : messages.envelopes) {
    bytes += envelope.topic.size() + envelope.content_type.size();
    for (const Attribute& attribute : envelope.attributes) bytes += attribute.name.size() + attribute.value.size();
  }
  return bytes + bytes / 16;
}

void check_backlog(const Sink& sink, const Messages& messages) {
  Load request;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (std::ranges::count(messages.envelope(i).sinks, sink.id) != 0) request.add(messages.records[i].payload.size);
  }
  const BacklogLimit& limit = sink.policy.max_backlog;
  const Load waiting = sink.backlog();
  const Load together{waiting.messages + request.messages, waiting.bytes + request.bytes};
  if (request.messages == 0 || !limit.is_exceeded_by(together)) return;
  if (limit.is_exceeded_by(request)) {
    throw Refusal(Code::queue_capacity, fmt::format("this request alone is more than the max_backlog of the sink '{}'; "
                                                    "send less at once",
                                                    sink.policy.name));
  }
  throw Refusal(Code::queue_capacity,
                fmt::format("this would take the sink '{}' past its max_backlog; it has {} message(s) of {} waiting",
                            sink.policy.name, waiting.messages, format_size(waiting.bytes)));
}

Refusal refusal_for(const Tables& tables, Shortage shortage, std::uint64_t bytes, Priority priority) {
  const Space& space = tables.space;
  const auto max_size = format_size(tables.options.max_size);
  if (shortage == Shortage::disk || shortage == Shortage::wal_on_disk) {
    return {Code::disk_headroom, fmt::format("the disk has {} free, and the store leaves min_free ({}) alone",
                                             format_size(space.free_disk()), format_size(tables.options.min_free))};
  }
  if (shortage == Shortage::wal || bytes > space.limit_for(priority)) {
    return {Code::database_capacity,
            fmt::format("a request of {} is too large for the room that max_size ({}) leaves; send less at once",
                        format_size(bytes), max_size)};
  }
  return {Code::database_capacity,
          shortage == Shortage::tier
              ? fmt::format("the store is nearly full (max_size is {}), and keeps its last room for messages more "
                            "urgent than priority {}",
                            max_size, priority)
              : fmt::format("the store is full (max_size is {})", max_size)};
}

bool is_for_want_of_room(Shortage shortage) {
  return shortage == Shortage::size || shortage == Shortage::tier || shortage == Shortage::disk;
}

Shortage make_room(Tables& tables, std::uint64_t bytes, Priority priority) {
  Space& space = tables.space;
  space.measure();
  // Nothing is given up for a request that would not fit an empty store.
  const bool is_hopeless = bytes > space.limit_for(priority);
  for (int fruitless = 0;;) {
    const Shortage shortage = space.take(bytes, priority);
    if (!is_for_want_of_room(shortage) || is_hopeless || fruitless == fruitless_tries_max || space.is_wal_full())
      return shortage;
    const auto before = space.used();
    const bool has_tried = reclaim_some_room(tables) || drop_from_oldest_segment(tables) ||
                           tables.dedupe.shed_above(space.capacity() / 2, tables.now);
    if (!has_tried) return shortage;
    space.measure();
    if (space.used() >= before) ++fruitless;
  }
}

}  // namespace

void admit(Tables& tables, const Messages& messages) {
  for (const Sink& sink : tables.sinks) {
    if (sink.configured && sink.policy.max_backlog.refuses()) check_backlog(sink, messages);
  }
  const auto bytes = size_when_stored(messages);
  const Priority priority = std::ranges::max_element(messages.envelopes, {}, &Envelope::priority)->priority;
  Shortage shortage = tables.space.take(bytes, priority);
  if (shortage != Shortage::none) shortage = make_room(tables, bytes, priority);
  if (shortage == Shortage::none) {
    if (priority >= default_priority) tables.pressure.refused_bytes = 0;
    return;
  }
  if (is_for_want_of_room(shortage) && bytes <= tables.space.limit_for(priority)) {
    tables.pressure.refused_bytes = std::min(bytes, tables.space.capacity() / 16);
    tables.pressure.refused_at = tables.now;
  }
  const Refusal refusal = refusal_for(tables, shortage, bytes, priority);
  tables.pressure.refusal_log.write(log::Level::warning, fmt::format("refusing messages: {}", refusal.what()));
  throw Refusal(refusal);
}

std::optional<Refusal> capacity_refusal(Tables& tables, Priority priority) {
  // Until a request has been refused, there is no telling how much could be given up for one.
  const bool may_make_room = (tables.options.cleanup.evict_early && tables.history.oldest() != never) ||
                             !tables.options.droppable_topics.empty() || !tables.pressure.withdrawn_from.empty();
  const bool has_just_refused = tables.pressure.refused_bytes > 0 && tables.now - tables.pressure.refused_at < 10s;
  if (may_make_room && !has_just_refused) return std::nullopt;
  const auto bytes = std::max<std::uint64_t>(tables.pressure.refused_bytes, 1);
  const Shortage shortage = tables.space.shortage(bytes, priority);
  return shortage == Shortage::none ? std::nullopt : std::optional(refusal_for(tables, shortage, bytes, priority));
}

}  // namespace outbox::store
