#pragma once

#include <deque>
#include <memory>

#include "store/log/mask.hpp"
#include "store/log/part_codec.hpp"
#include "store/sql/database.hpp"

namespace outbox::store {

// Every stored message, once, in the order accepted.
//
// New messages join the one open segment, and each commit writes just those as a plain part: a page or two. A full
// segment is sealed: its parts are replaced by a single compressed one, and only repacking changes it again.
class MessageLog {
 public:
  explicit MessageLog(Database& database);

  // Forgets what is in memory, and continues with the segment `open`.
  void load(SegmentId open);

  const Segment& open_segment() const { return *open_; }
  std::uint64_t nonce() const { return nonce_; }

  // If not, seal first.
  bool has_room_for(const Record& record) const;
  // The caller fills in the record's times and sequence number.
  Record& append(MessageCopier& copier, const Messages& from, std::size_t i);
  // At the end of a transaction: if so, seal instead of flushing.
  bool is_ready_to_seal() const;
  void flush();
  void seal();

  // A segment that fails its checksum, or is gone, comes back marked corrupt.
  std::shared_ptr<const Segment> read(SegmentId id);
  void drop_cache() { cache_.clear(); }
  // The first segment from `start` that has a part, or `no_segment`.
  SegmentId first_from(SegmentId start);

  // These are for sealed segments. An outline has no bytes, and is far quicker to read.
  Messages outline(SegmentId id);
  void remove(SegmentId id);
  // Keeps only the survivors, each at its position. False if the segment is corrupt, and so left as it is.
  bool repack(SegmentId id, const Mask& survivors);

  // Of parts, since the start.
  std::uint64_t bytes_written() const { return bytes_written_; }
  std::uint64_t bytes_unwritten() const { return open_ ? open_->content_bytes() - written_content_ : 0; }

 private:
  void start_segment(SegmentId id);
  void write(const Part& part);
  void note_all_written();
  void delete_parts(SegmentId id);
  std::shared_ptr<Segment> read_parts(SegmentId id);
  void cache(std::shared_ptr<const Segment> segment);

  Database& database_;
  PartCodec codec_;
  std::uint64_t nonce_;
  std::shared_ptr<Segment> open_;
  PartBoundary written_;
  std::size_t written_content_ = 0;
  std::uint64_t bytes_written_ = 0;
  std::deque<std::shared_ptr<const Segment>> cache_;  // the most recently used first
};

}  // namespace outbox::store
