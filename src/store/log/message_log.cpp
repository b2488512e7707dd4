#include "store/log/message_log.hpp"

#include "core/log.hpp"
#include "core/text.hpp"

namespace outbox::store {
namespace {

// Enough for sinks that keep up to find fresh segments without decompressing them.
constexpr std::size_t cache_bytes_max = 8 * MiB;
constexpr std::size_t cache_segments_max = 64;

}  // namespace

MessageLog::MessageLog(Database& database) : database_(database), nonce_(random_number()) {}

void MessageLog::load(SegmentId open) {
  cache_.clear();
  if (database_.number("SELECT 1 FROM part WHERE position >= ? LIMIT 1", position_in(open)) == 0) {
    return start_segment(open);
  }
  open_ = read_parts(open);
  note_all_written();
  if (open_->has_unknown_encoding) throw StoreError("its newest messages were stored by a newer outboxd; run that one");
  if (open_->corrupt) {
    log::error("the newest stored messages (segment {}) are damaged and cannot be delivered", open);
    start_segment(segment_of(database_.number("SELECT max(position) FROM part")) + 1);
  }
}

void MessageLog::start_segment(SegmentId id) {
  open_ = std::make_shared<Segment>(id, nonce_);
  open_->messages.bytes.reserve(segment_bytes_max);
  open_->messages.records.reserve(segment_messages_max);
  note_all_written();
}

void MessageLog::note_all_written() {
  written_ = {open_->messages.size(), open_->messages.envelopes.size()};
  written_content_ = open_->content_bytes();
}

bool MessageLog::has_room_for(const Record& record) const {
  // A segment from an earlier start takes no more: after a restored backup, its next ids may have been given out.
  return open_->messages.empty() ||
         (open_->nonce == nonce_ && open_->messages.size() < segment_messages_max &&
          open_->content_bytes() + record.payload.size + record.ordering_key.size <= segment_bytes_max);
}

Record& MessageLog::append(MessageCopier& copier, const Messages& from, std::size_t i) {
  Record& record = copier.copy(from, i, open_->messages);
  open_->index_new_messages();
  return record;
}

bool MessageLog::is_ready_to_seal() const {
  // This much compresses as well as a full segment, and would otherwise be written twice, once at five times the size.
  constexpr std::size_t plain_part_max = 64 * KiB;
  // Once enrolled, a full segment would look sealed to the next start, and nothing would ever remove it.
  return open_->messages.size() == segment_messages_max || bytes_unwritten() >= plain_part_max;
}

void MessageLog::flush() {
  if (written_.messages == open_->messages.size()) return;
  write(codec_.pack(*open_, written_, Encoding::plain));
  note_all_written();
}

void MessageLog::seal() {
  if (written_.messages > 0) delete_parts(open_->id);
  write(codec_.pack(*open_, {}, Encoding::zstd));
  cache(open_);
  start_segment(open_->id + 1);
}

void MessageLog::write(const Part& part) {
  database_.run("INSERT INTO part VALUES(?, ?, ?, ?, ?, ?)", part.position, part.nonce, part.encoding, part.checksum,
                Blob{part.meta}, Blob{part.body});
  bytes_written_ += part.meta.size() + part.body.size();
}

void MessageLog::delete_parts(SegmentId id) {
  database_.run("DELETE FROM part WHERE position >= ? AND position < ?", position_in(id), position_in(id + 1));
}

void MessageLog::remove(SegmentId id) {
  delete_parts(id);
  std::erase_if(cache_, [id](const auto& segment) { return segment->id == id; });
}

bool MessageLog::repack(SegmentId id, const Mask& survivors) {
  const auto whole = read(id);
  if (whole->corrupt) return false;
  Segment packed(id, whole->nonce);
  Messages& kept = packed.messages;
  Record gone{.envelope = kept.add_envelope({})};
  MessageCopier copier;
  survivors.for_each([&](std::size_t index) {
    if (!whole->holds(index)) return;
    kept.records.resize(index, gone);
    const Record& record = copier.copy(whole->messages, index, kept);
    // Times are stored as differences, which then take no room.
    gone.received = record.received;
    gone.received_wall = record.received_wall;
  });
  if (kept.empty()) kept.records.push_back(gone);
  remove(id);
  write(codec_.pack(packed, {}, Encoding::zstd));
  return true;
}

Messages MessageLog::outline(SegmentId id) {
  Part part;
  Blob meta;
  auto row = database_.query("SELECT encoding, meta FROM part WHERE position = ?", position_in(id));
  if (!row.next(part.encoding, meta)) return {};
  part.meta = meta.bytes;
  return codec_.outline(part);
}

SegmentId MessageLog::first_from(SegmentId start) {
  Position first = position_in(no_segment);
  database_.query("SELECT position FROM part WHERE position >= ? ORDER BY position LIMIT 1", position_in(start))
      .next(first);
  return segment_of(first);
}

std::shared_ptr<const Segment> MessageLog::read(SegmentId id) {
  if (id == open_->id) return open_;
  const auto cached = std::ranges::find(cache_, id, &Segment::id);
  if (cached == cache_.end()) {
    auto segment = read_parts(id);
    cache(segment);
    return segment;
  }
  std::rotate(cache_.begin(), cached, cached + 1);
  return cache_.front();
}

std::shared_ptr<Segment> MessageLog::read_parts(SegmentId id) {
  auto segment = std::make_shared<Segment>(id, 0);
  auto rows = database_.query("SELECT * FROM part WHERE position >= ? AND position < ? ORDER BY position",
                              position_in(id), position_in(id + 1));
  Part part;
  Blob meta, body;
  bool intact = false;
  while (rows.next(part.position, part.nonce, part.encoding, part.checksum, meta, body)) {
    part.meta = meta.bytes;
    part.body = body.bytes;
    intact = codec_.unpack(part, *segment);
    if (!intact) break;
  }
  if (!intact) {
    segment->nonce = part.nonce;
    segment->messages = {};
    segment->corrupt = true;
  }
  segment->index_new_messages();
  return segment;
}

void MessageLog::cache(std::shared_ptr<const Segment> segment) {
  cache_.push_front(std::move(segment));
  std::size_t bytes = 0;
  std::size_t kept = 0;
  while (kept < std::min(cache_.size(), cache_segments_max) &&
         (bytes += cache_[kept]->memory_bytes()) <= cache_bytes_max) {
    ++kept;
  }
  cache_.resize(kept);
}

}  // namespace outbox::store
