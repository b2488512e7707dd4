#include "store/tables.hpp"

#include <map>

#include "core/text.hpp"

namespace outbox::store {
namespace {

// About a millisecond of work.
constexpr int segments_removed_per_step = 32;

}  // namespace

Tables::Tables(Database& opened, const Options& options)
    : database(opened),
      log(opened),
      dedupe(opened, log.nonce(), options.dedupe),
      sinks(opened, log, options.sinks),
      keep_delivered_(options.keep_delivered),
      history_(opened, options.keep_delivered),
      random_(random_number()),
      last_token_(random_number() >> 1) {}

void Tables::load() {
  Instant saved_clock;
  database.query("SELECT clock, enrolled FROM meta").next(saved_clock, enrolled_saved_);
  log.load(segment_of(enrolled_saved_));
  const Segment& open = log.open_segment();
  enrolled_ = std::max(enrolled_saved_, position_in(open.id));
  now = std::max({now, saved_clock, open.messages.empty() ? Instant{} : open.messages.records.back().received});
  dedupe.load();
  history_.load();
  sinks.load(now);
  ordered_topics.clear();
  settled_segments_ = {open.id};
  open_segment_settled_ = never;
}

void Tables::flush() {
  // Once enrolled, a full segment would look sealed to the next start, and nothing would ever remove it.
  if (log.open_segment().messages.size() == segment_messages_max) seal_open_segment();
  log.flush();
  dedupe.flush(now);
  for (const SegmentId segment : std::exchange(settled_segments_, {})) {
    if (is_needed(segment)) continue;
    if (segment != log.open_segment().id) {
      history_.add(segment, now);
    } else if (!log.open_segment().messages.empty()) {
      open_segment_settled_ = std::min(open_segment_settled_, now);
    }
  }
  if (sinks.save() || enrolled_ != enrolled_saved_) save_clock();
}

void Tables::save_clock() {
  database.run("UPDATE meta SET clock = ?, enrolled = ?", now, enrolled_);
  enrolled_saved_ = enrolled_;
}

std::size_t Tables::first_unenrolled() const { return enrolled_ - position_in(log.open_segment().id); }

void Tables::enrol() {
  const Segment& open = log.open_segment();
  const auto& records = open.messages.records;
  std::map<std::pair<SinkId, Priority>, Work> rows;
  for (std::size_t begin = first_unenrolled(), end = begin; begin < records.size(); begin = end) {
    while (end < records.size() && records[end].envelope == records[begin].envelope) ++end;
    const Envelope& envelope = open.messages.envelope(begin);
    for (const SinkId sink : envelope.sinks) {
      Work& row = rows[{sink, envelope.priority}];
      row.progress.priority = envelope.priority;
      for (std::size_t i = begin; i < end; ++i) row.add(open.facts(i));
    }
  }
  for (auto& [place, row] : rows) {
    WorkTable& work = sinks[place.first].work;
    const bool may_join = first_unenrolled() > 0 && work.counters.pending > 0;
    work.insert_after(may_join ? work.ready_tail(place.second, open.id) : std::nullopt, std::move(row));
  }
  enrolled_ = position_in(open.id, records.size());
}

void Tables::seal_open_segment() {
  enrol();
  note_settled(log.open_segment().id);
  log.seal();
  enrolled_ = position_in(log.open_segment().id);
  open_segment_settled_ = never;
}

bool Tables::is_needed(SegmentId segment) {
  const Segment& open = log.open_segment();
  if (segment == open.id && first_unenrolled() < open.messages.size()) return true;
  return std::any_of(sinks.begin(), sinks.end(), [&](Sink& sink) { return sink.work.holds(segment); });
}

// Only sealed segments are removed, so a trickle that never fills one has it sealed in the end.
Instant Tables::open_segment_expiry() const {
  return open_segment_settled_ == never ? never : open_segment_settled_ + std::max<Duration>(keep_delivered_ / 8, 1s);
}

Instant Tables::next_history_expiry() const { return std::min(history_.next_expiry(), open_segment_expiry()); }

void Tables::expire_some_history() {
  if (open_segment_expiry() <= now) seal_open_segment();
  for (int i = 0; i < segments_removed_per_step && history_.next_expiry() <= now; ++i) {
    const SegmentId segment = history_.take_oldest();
    log.remove(segment);
    database.run("DELETE FROM deleted WHERE position >= ? AND position < ?", position_in(segment),
                 position_in(segment + 1));
  }
}

}  // namespace outbox::store
