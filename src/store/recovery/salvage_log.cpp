// The second half of a salvage: the log, a segment at a time.
#include "store/recovery/salvage.hpp"

namespace outbox::store {
namespace {

Mask from_index(std::size_t first) {
  Mask mask;
  for (; first < segment_messages_max; ++first) mask.add(first);
  return mask;
}

Mask readable_in(const Segment& segment) {
  if (segment.has_unknown_encoding) return from_index(0);
  Mask readable;
  for (std::size_t i = 0; i < segment.messages.size(); ++i) {
    if (segment.holds(i)) readable.add(i);
  }
  return readable;
}

bool is_known_corrupt(const Work& row) {
  return row.progress.stage == Stage::dead && row.progress.dead_class == dead_class::corrupt;
}

}  // namespace

Salvage::Tally Salvage::run(const Visit& visit) {
  for (SegmentId id = next_segment(0); id != no_segment; id = next_segment(id + 1)) {
    take_segment(log_->read(id), visit);
    plan_.breathe();
  }
  finish();

  // Messages without work rows show in the notes, and some as gaps.
  const auto acknowledged = plan_.notes.messages_from(enrolled_);
  tally_.lost += std::max(acknowledged - std::min(acknowledged, unenrolled_found_), unenrolled_lost_);
  // Those that lost their rows as well show only in the counters.
  std::uint64_t unaccounted = 0;
  for (const SinkState& sink : sinks_) {
    unaccounted = std::max(unaccounted, sink.expected - std::min(sink.expected, sink.accounted));
  }
  if (lost_work_.exists()) tally_.lost += unaccounted;
  return tally_;
}

SegmentId Salvage::next_segment(SegmentId start) {
  SegmentId next = log_->first_from(start);
  if (const auto doubted = lost_work_.first_from(start); doubted <= segment_of(enrolled_)) {
    next = std::min(next, doubted);
  }
  for (SinkState& sink : sinks_) next = std::min(next, sink.work.first_held(start));
  return next;
}

void Salvage::take_segment(FoundSegment found, const Visit& visit) {
  Segment& segment = found.segment;
  const Mask readable = readable_in(segment);
  const Mask unenrolled = from_index(std::max(enrolled_, position_in(segment.id)) - position_in(segment.id));
  note_readable(segment);

  std::vector<Mask> lost(sinks_.size()), again(sinks_.size());
  Mask all_needed, all_lost;
  bool is_any_settled = false;
  for (SinkId id = 0; id < sinks_.size(); ++id) {
    Mask in_rows, known_corrupt;
    for (const Work& row : sinks_[id].work.in_segment(segment.id)) {
      in_rows = in_rows | row.mask;
      if (is_known_corrupt(row)) known_corrupt = known_corrupt | row.mask;
    }
    const LostWork::Doubt doubt = lost_work_.in(segment.id, id);
    const Mask without_rows = (routing_.owed(segment, id) & readable) - in_rows;
    again[id] = without_rows & (unenrolled | from_index(doubt.first));
    lost[id] = (in_rows | (doubt.likely - unenrolled)) - readable - known_corrupt;
    is_any_settled |= !(without_rows - again[id]).empty();
    const Mask needed = in_rows | again[id] | lost[id];
    sinks_[id].accounted += (needed - unenrolled).size();
    all_needed = all_needed | needed;
    all_lost = all_lost | lost[id];
  }
  tally_.recovered += (all_needed & readable).size();
  tally_.lost += (all_lost - unenrolled).size();
  if (!segment.has_unknown_encoding) unenrolled_found_ += (readable & unenrolled).size();
  unenrolled_lost_ +=
      (((unenrolled - from_index(segment.messages.size())) | (all_lost & unenrolled)) - readable).size();

  if (!segment.messages.empty() && !(all_needed & from_index(segment.messages.size())).empty()) {
    all_needed.for_each([&](std::size_t index) { pad_segment(segment, index + 1); });
    found.sealed.reset();
  }
  if (readable.empty() && all_needed.empty()) return;
  end_ = segment.id + 1;
  if (plan_.copies_messages) store(found);
  if (is_any_settled || all_needed.empty()) {
    target_.run("INSERT OR IGNORE INTO history(segment, settled_at) VALUES(?, ?)", segment.id, now_);
  }

  std::vector<std::vector<Work>> rows_by_sink;
  for (SinkId id = 0; id < sinks_.size(); ++id) {
    bury_lost(sinks_[id], segment, lost[id]);
    deliver_again(sinks_[id], segment, again[id]);
    sinks_[id].work.audit(segment.id, rows_by_sink.emplace_back(sinks_[id].work.in_segment(segment.id)));
  }
  if (visit) visit(segment, rows_by_sink);
}

// The messages know their sinks, times and sequence numbers, whatever became of the tables.
void Salvage::note_readable(const Segment& segment) {
  const auto known_sinks = sinks_.size();
  for (const Envelope& envelope : segment.messages.envelopes) {
    for (const SinkId sink : envelope.sinks) know_sinks(sink + 1);
  }
  if (sinks_.size() > known_sinks) found_sinks_.restore(sinks_.size(), plan_.notes);

  std::map<Key, std::uint64_t> last_sequences;
  for (std::size_t i = 0; i < segment.messages.size(); ++i) {
    if (!segment.holds(i)) continue;
    const Record& record = segment.messages.records[i];
    ++stored_;
    now_ = std::max(now_, record.received);
    if (record.sequence != 0) last_sequences[segment.key(i)] = record.sequence;
  }
  for (const auto& [key, last] : last_sequences) {
    target_.run("INSERT INTO sequence VALUES(?1, ?2) ON CONFLICT DO UPDATE SET last = ?2 WHERE last < ?2", key, last);
  }
}

void Salvage::store(const FoundSegment& found) {
  const Segment& segment = found.segment;
  // A part that fails its checksum is how the store knows a corrupt segment, and the ids of its dead letters.
  const Part marker{.position = position_in(segment.id), .nonce = segment.nonce};
  const Part part = found.sealed               ? *found.sealed
                    : segment.messages.empty() ? marker
                                               : codec_.pack(segment, {}, Encoding::zstd);
  target_.run("INSERT INTO part(position, nonce, encoding, checksum, meta, body) VALUES(?, ?, ?, ?, ?, ?)",
              part.position, part.nonce, part.encoding, part.checksum, Blob{part.meta}, Blob{part.body});
}

// They block no key unless they already did: the messages behind them are to arrive unaided.
void Salvage::bury_lost(SinkState& sink, const Segment& segment, const Mask& lost) {
  if (lost.empty()) return;
  const auto bury = [&](const Progress& was, const Mask& messages) {
    const bool was_dead = was.stage == Stage::dead;
    Work dead({.stage = Stage::dead,
               .priority = was.priority,
               .key = was_dead ? was.key : 0,
               .attempts = was.attempts,
               .due = now_,
               .died_at = plan_.wall,
               .dead_class = std::string(dead_class::corrupt),
               .error = "the stored message was lost to damage in the database"});
    messages.for_each(
        [&](std::size_t index) { dead.add({.position = position_in(segment.id, index), .received = now_}); });
    sink.work.insert(dead);
    if (!was_dead) sink.work.counters.dead_total += messages.size();
  };
  Mask without_rows = lost;
  for (const Work& row : sink.work.in_segment(segment.id)) {
    if ((row.mask & lost).empty()) continue;
    sink.work.erase(row);
    sink.work.insert(Work(row.progress, segment, row.mask - lost));
    bury(row.progress, row.mask & lost);
    without_rows = without_rows - row.mask;
  }
  bury({}, without_rows);
}

void Salvage::deliver_again(SinkState& sink, const Segment& segment, const Mask& messages) {
  std::map<Key, Position> chain_ends{{0, 0}};
  std::map<std::pair<Key, Priority>, Work> rows;
  messages.for_each([&](std::size_t index) {
    const Facts message = segment.facts(index);
    const auto [chain_end, is_new] = chain_ends.try_emplace(message.key);
    if (const auto tail = is_new ? sink.work.chain_tail(message.key) : std::nullopt) {
      chain_end->second = tail->position();
    }
    // A key's chain goes before its other messages, so what is older than the chain's end must be in it.
    const Key key = message.position < chain_end->second ? message.key : 0;
    const Priority priority = segment.messages.envelope(index).priority;
    rows.try_emplace({key, priority}, Progress{.priority = priority, .key = key}).first->second.add(message);
  });
  for (auto& row : rows) sink.chains.file(std::move(row.second), now_);
}

}  // namespace outbox::store
