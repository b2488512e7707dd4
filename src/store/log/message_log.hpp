#pragma once

#include <deque>
#include <memory>

#include "store/log/part_codec.hpp"
#include "store/sql/database.hpp"

namespace outbox::store {

// Every stored message, once, in the order accepted.
//
// New messages join the one open segment, and each commit writes just those as a plain part: a page or two. A full
// segment is sealed: its parts are replaced by a single compressed one, which never changes again.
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
  void flush();
  void seal();

  // A segment that fails its checksum, or is gone, comes back marked corrupt.
  std::shared_ptr<const Segment> read(SegmentId id);
  void remove(SegmentId id);

 private:
  void start_segment(SegmentId id);
  void write(const Part& part);
  void delete_parts(SegmentId id);
  std::shared_ptr<Segment> read_parts(SegmentId id);
  void cache(std::shared_ptr<const Segment> segment);

  Database& database_;
  PartCodec codec_;
  std::uint64_t nonce_;
  std::shared_ptr<Segment> open_;
  PartBoundary written_;
  std::deque<std::shared_ptr<const Segment>> cache_;  // the most recently used first
};

}  // namespace outbox::store
