#include "store/tables.hpp"

#include <map>

#include "core/text.hpp"

namespace outbox::store {

Tables::Tables(Database& opened, const Options& store_options)
    : database(opened),
      options(store_options),
      log(opened),
      history(opened),
      dedupe(opened, log.nonce()),
      sinks(opened, log, options.sinks),
      routing(opened),
      space(opened, log, options),
      random_(random_number()),
      last_token_(random_number() >> 1) {}

void Tables::load() {
  Instant saved_clock;
  database.query("SELECT clock, enrolled, stored_messages FROM meta")
      .next(saved_clock, enrolled_saved_, sealed_messages_saved_);
  sealed_messages_ = sealed_messages_saved_;
  log.load(segment_of(enrolled_saved_));
  const Segment& open = log.open_segment();
  enrolled_ = std::max(enrolled_saved_, position_in(open.id));
  now = std::max({now, saved_clock, open.messages.empty() ? Instant{} : open.messages.records.back().received});
  dedupe.load();
  history.load();
  sinks.load(now);
  counted_ = 0;
  count_new_messages();
  ordered_topics.clear();
  settled_segments_.clear();
  open_segment_settled_ = first_unenrolled() > 0 ? now : never;
  configure();
}

void Tables::configure() {
  sinks.configure();
  space.load();
  dedupe.configure(options.dedupe, space.capacity_max() / 2);
  pressure.dropping = {};
  pressure.downsampling.clear();
}

void Tables::flush() {
  if (log.is_ready_to_seal()) seal_open_segment();
  log.flush();
  dedupe.flush(now);
  record_settled();
  if (sinks.save() || enrolled_ != enrolled_saved_ || sealed_messages_ != sealed_messages_saved_) save_clock();
}

void Tables::record_settled() {
  for (const SegmentId segment : settled_segments_) {
    if (segment == log.open_segment().id) {
      open_segment_settled_ = std::min(open_segment_settled_, now);
    } else {
      history.add(segment, now);
    }
  }
  settled_segments_.clear();
}

void Tables::save_clock() {
  database.run("UPDATE meta SET clock = ?, enrolled = ?, stored_messages = ?", now, enrolled_, sealed_messages_);
  enrolled_saved_ = enrolled_;
  sealed_messages_saved_ = sealed_messages_;
}

MessageId Tables::add_to_log(MessageCopier& copier, const Messages& messages, std::size_t i) {
  if (!log.has_room_for(messages.records[i])) seal_open_segment();
  Record& record = log.append(copier, messages, i);
  record.received = now;
  record.received_wall = wall;
  const Segment& open = log.open_segment();
  const auto index = open.messages.size() - 1;
  if (messages.envelope(i).numbered) {
    record.sequence = database.number(
        "INSERT INTO sequence VALUES(?, 1) ON CONFLICT DO UPDATE SET last = last + 1 RETURNING last", open.key(index));
  }
  return open.message_id(index);
}

// Calls `visit(envelope, begin, end)` for each run of the open segment's messages that share an envelope.
void Tables::for_each_run(std::size_t from, const auto& visit) const {
  const Messages& messages = log.open_segment().messages;
  for (std::size_t begin = from, end = begin; begin < messages.size(); begin = end) {
    while (end < messages.size() && messages.records[end].envelope == messages.records[begin].envelope) ++end;
    visit(messages.envelope(begin), begin, end);
  }
}

void Tables::count_new_messages() {
  const Segment& open = log.open_segment();
  for_each_run(std::max(counted_, enrolled_) - position_in(open.id),
               [&](const Envelope& envelope, std::size_t begin, std::size_t end) {
                 std::uint64_t bytes = 0;
                 for (std::size_t i = begin; i < end; ++i) bytes += open.messages.records[i].payload.size;
                 for (const SinkId id : envelope.sinks) {
                   Sink& sink = sinks[id];
                   sink.unenrolled = {sink.unenrolled.messages + end - begin, sink.unenrolled.bytes + bytes};
                   sink.wake_claims();
                 }
               });
  counted_ = position_in(open.id, open.messages.size());
}

std::size_t Tables::first_unenrolled() const { return enrolled_ - position_in(log.open_segment().id); }

void Tables::enrol() {
  const Segment& open = log.open_segment();
  // Gathered by route first, so that more sinks cost more rows but no more work for each message.
  struct Route {
    const Envelope* envelope;
    Work row;
  };
  std::vector<Route> routes;
  for_each_run(first_unenrolled(), [&](const Envelope& envelope, std::size_t begin, std::size_t end) {
    auto route = std::ranges::find_if(routes, [&](const Route& each) {
      return each.envelope->priority == envelope.priority && each.envelope->sinks == envelope.sinks;
    });
    if (route == routes.end()) route = routes.insert(route, {&envelope, Work({.priority = envelope.priority})});
    for (std::size_t i = begin; i < end; ++i) route->row.add(open.facts(i));
  });
  std::map<std::pair<SinkId, Priority>, Work> rows;
  for (const auto& [envelope, row] : routes) {
    for (const SinkId sink : envelope->sinks) {
      if (const auto [entry, is_new] = rows.try_emplace({sink, envelope->priority}, row); !is_new)
        entry->second.join(row);
    }
  }
  for (auto& [place, row] : rows) {
    Sink& sink = sinks[place.first];
    const bool may_join = first_unenrolled() > 0 && sink.work.counters.pending > 0;
    sink.work.insert_after(may_join ? sink.work.ready_tail(place.second, open.id) : std::nullopt, std::move(row));
    sink.unenrolled = {};
    sink.wake_claims();
  }
  enrolled_ = position_in(open.id, open.messages.size());
}

void Tables::seal_open_segment() {
  enrol();
  if (open_segment_settled_ != never) note_settled(log.open_segment().id);
  sealed_messages_ += log.open_segment().messages.size();
  log.seal();
  enrolled_ = position_in(log.open_segment().id);
  open_segment_settled_ = never;
}

void Tables::forget(SegmentId segment) {
  settled_segments_.erase(segment);
  pressure.withdrawn_from.erase(segment);
  history.remove(segment);
}

double Tables::needed_bytes() const {
  const std::uint64_t stored = sealed_messages_ + log.open_segment().messages.size();
  std::uint64_t held = 0;
  for (const Sink& sink : sinks) held += sink.backlog().messages + sink.work.counters.dead;
  const bool is_all_needed = held >= stored || !options.cleanup.evict_early;
  return static_cast<double>(space.used()) *
         (is_all_needed && stored > 0 ? 1 : static_cast<double>(held) / static_cast<double>(stored + 1));
}

}  // namespace outbox::store
