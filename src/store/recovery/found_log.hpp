#pragma once

#include <memory>

#include "store/log/part_codec.hpp"
#include "store/recovery/trees.hpp"

namespace outbox::store {

// A segment put together from the parts that pass their own checksums. Lost messages keep a place that it does not
// `hold`, unless they come last.
struct FoundSegment {
  explicit FoundSegment(SegmentId id) : segment(id, 0) {}

  Segment segment;
  // If it was sealed and is whole, its one part, which needs no packing again.
  std::optional<Part> sealed;
  std::unique_ptr<StoredRow> sealed_row;
};

// The `part` table of an image. Memory holds where each part lies, and one segment at a time.
class FoundLog {
 public:
  // After the other trees have been walked. If `distrusts_tree`, it also looks in pages that no tree leads to.
  FoundLog(const Image& image, Trees& trees, bool distrusts_tree);

  // The first segment from `start` of which there may be a part, or `no_segment`.
  SegmentId first_from(SegmentId start) const;
  // The last in an intact page of the table.
  std::optional<SegmentId> last_listed() const { return last_listed_; }
  // Of the parts in intact pages of the table.
  std::uint64_t listed_bytes() const { return listed_bytes_; }

  // In ascending order. Parts that are lost still lend their nonce, so that their messages keep their ids.
  FoundSegment read(SegmentId id);

 private:
  // The most credible first.
  enum class Origin : std::uint8_t { listed, stray_frame, loose, earlier_frame, checkpointed };
  struct Place {
    auto operator<=>(const Place&) const = default;

    Position position;
    Origin origin;
    std::uint16_t offset;
    std::uint32_t page_or_frame;
  };

  void add_places(const CheckedPage& page, Origin origin, std::uint32_t page_or_frame);
  std::unique_ptr<StoredRow> row_at(const Place& place) const;
  void add_best(std::span<const Place> versions, FoundSegment& found);
  bool append(const Part& part, Segment& segment);

  const Image& image_;
  const Tree& tree_;
  std::vector<Place> places_;
  std::optional<SegmentId> last_listed_;
  std::uint64_t listed_bytes_ = 0;
  PartCodec codec_;
  Record last_record_;
  std::uint64_t last_nonce_ = 0;
};

// Makes the segment this long, with places for messages that are gone.
void pad_segment(Segment& segment, std::size_t size);

}  // namespace outbox::store
