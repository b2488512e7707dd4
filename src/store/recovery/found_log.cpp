#include "store/recovery/found_log.hpp"

#include <algorithm>

namespace outbox::store {
namespace {

Part part_of(const StoredRow& row, Position position, const Tree& tree) {
  return {.position = position,
          .nonce = static_cast<std::uint64_t>(row.integer(tree.column("nonce"))),
          .encoding = static_cast<Encoding>(row.integer(tree.column("encoding"))),
          .checksum = static_cast<std::uint64_t>(row.integer(tree.column("checksum"))),
          .meta = row.bytes(tree.column("meta")),
          .body = row.bytes(tree.column("body"))};
}

// How much a list of messages holds, so that what a part added can be taken back.
struct Extents {
  explicit Extents(const Messages& messages)
      : records(messages.size()), envelopes(messages.envelopes.size()), bytes(messages.bytes.size()) {}
  void restore(Messages& messages) const {
    messages.records.resize(records);
    messages.envelopes.resize(envelopes);
    messages.bytes.resize(bytes);
  }

  std::size_t records, envelopes, bytes;
};

// Stands for the envelope of a lost message, until all the envelopes that parts refer to by number are in place.
constexpr std::uint32_t no_envelope = UINT32_MAX;

}  // namespace

void pad_segment(Segment& segment, std::size_t size) {
  Messages& messages = segment.messages;
  if (size <= messages.size()) return;
  messages.records.resize(size, {.envelope = messages.add_envelope({})});
  segment.index_new_messages();
}

FoundLog::FoundLog(const Image& image, Trees& trees, bool distrusts_tree) : image_(image), tree_(trees["part"]) {
  std::vector<PageNumber> damaged_in_wal;
  trees.walk_pages(tree_, [&](PageNumber number, const CheckedPage& page) {
    add_places(page, page.is_intact ? Origin::listed : Origin::loose, number);
    if (!page.is_intact && image.is_in_wal(number)) damaged_in_wal.push_back(number);
  });
  if (!damaged_in_wal.empty()) {
    // Earlier versions of a part are as good, and a split may have moved it from another page, such as the root.
    for (std::uint32_t frame = 0; frame < image.applied_frames(); ++frame) {
      add_places(image.frame(frame), Origin::earlier_frame, frame);
    }
    damaged_in_wal.push_back(tree_.root);
    for (const PageNumber number : damaged_in_wal)
      add_places(image.checkpointed_page(number), Origin::checkpointed, number);
  }
  for (const auto frame : image.stray_frames()) add_places(image.frame(frame), Origin::stray_frame, frame);
  if (distrusts_tree || trees.may_have_orphans()) {
    for (PageNumber number = 2; number <= image.pages(); ++number) {
      if (trees.was_visited(number)) continue;
      if (const auto page = image.page(number); is_tree_page(page.bytes, tree_.shape())) {
        add_places(page, Origin::loose, number);
      }
    }
  }
  std::ranges::sort(places_);
}

void FoundLog::add_places(const CheckedPage& page, Origin origin, std::uint32_t page_or_frame) {
  for (const Cell& cell : (page.is_intact ? listed_cells : carved_cells)(page.bytes, tree_.shape())) {
    const auto position = static_cast<Position>(cell.rowid);
    if (segment_of(position) >= no_segment) continue;
    places_.push_back({position, origin, static_cast<std::uint16_t>(cell.offset), page_or_frame});
    if (origin != Origin::listed) continue;
    last_listed_ = std::max(last_listed_.value_or(0), segment_of(position));
    listed_bytes_ += cell.record_bytes;
  }
}

SegmentId FoundLog::first_from(SegmentId start) const {
  const auto first = std::ranges::lower_bound(places_, position_in(start), {}, &Place::position);
  return first == places_.end() ? no_segment : segment_of(first->position);
}

std::unique_ptr<StoredRow> FoundLog::row_at(const Place& place) const {
  const bool is_stray = place.origin == Origin::stray_frame;
  const bool is_frame = is_stray || place.origin == Origin::earlier_frame;
  const CheckedPage page = is_frame                               ? image_.frame(place.page_or_frame)
                           : place.origin == Origin::checkpointed ? image_.checkpointed_page(place.page_or_frame)
                                                                  : image_.page(place.page_or_frame);
  // A failing disk may not give the same bytes twice.
  const auto cell = cell_at(page.bytes, place.offset, tree_.shape());
  const auto read_page = [&](PageNumber number) { return is_stray ? image_.latest_page(number) : image_.page(number); };
  return cell ? std::make_unique<StoredRow>(*cell, read_page) : nullptr;
}

FoundSegment FoundLog::read(SegmentId id) {
  FoundSegment found(id);
  Segment& segment = found.segment;
  segment.nonce = last_nonce_;
  auto at = std::ranges::lower_bound(places_, position_in(id), {}, &Place::position);
  while (at != places_.end() && segment_of(at->position) == id && !segment.has_unknown_encoding) {
    const auto end = std::ranges::upper_bound(at, places_.end(), at->position, {}, &Place::position);
    if (index_of(at->position) >= segment.messages.size()) add_best({at, end}, found);
    at = end;
  }

  Messages& messages = segment.messages;
  for (Record& record : messages.records) {
    if (record.envelope == no_envelope) record.envelope = messages.add_envelope({});
  }
  segment.index_new_messages();
  if (!messages.empty()) {
    last_record_ = messages.records.back();
    last_nonce_ = segment.nonce;
  }
  return found;
}

// Of the versions of the part at one position, that which has the most messages.
void FoundLog::add_best(std::span<const Place> versions, FoundSegment& found) {
  Segment& segment = found.segment;
  const Position position = versions.front().position;
  const Extents before(segment.messages);
  std::unique_ptr<StoredRow> best;
  std::size_t best_size = 0;
  for (const Place& place : versions) {
    auto row = row_at(place);
    if (!row) continue;
    const Part part = part_of(*row, position, tree_);
    if (best && part.checksum == part_of(*best, position, tree_).checksum) continue;
    before.restore(segment.messages);
    if (before.records == 0 && !best && place.origin == Origin::listed) segment.nonce = part.nonce;
    const bool is_readable = append(part, segment);
    if (segment.has_unknown_encoding) {
      // A newer release's, and so taken over as it is.
      segment.messages = {};
      found.sealed = part;
      found.sealed_row = std::move(row);
      return;
    }
    if (!is_readable || segment.messages.size() <= best_size) continue;
    best = std::move(row);
    best_size = segment.messages.size();
    if (versions.size() == 1) break;
  }
  if (!best || versions.size() > 1) before.restore(segment.messages);
  if (!best) return;
  found.sealed.reset();
  const Part part = part_of(*best, position, tree_);
  if (versions.size() > 1) append(part, segment);
  if (part.encoding == Encoding::zstd && index_of(position) == 0) {
    found.sealed = part;
    found.sealed_row = std::move(best);
  }
}

// As PartCodec::unpack, but also after a gap. Times are stored as differences, so those after one come out early.
bool FoundLog::append(const Part& part, Segment& segment) {
  Messages& messages = segment.messages;
  const Record& previous = messages.empty() ? last_record_ : messages.records.back();
  const Record lost{.envelope = no_envelope, .received = previous.received, .received_wall = previous.received_wall};
  messages.records.resize(index_of(part.position), lost);
  const Extents before(messages);
  if (codec_.unpack(part, segment)) return true;

  // Envelopes are numbered through the segment, and each is used by the part that brings it. That tells how many
  // the lost parts brought.
  std::size_t needed = 0;
  for (const Record& record : std::span(messages.records).subspan(before.records)) {
    needed = std::max<std::size_t>(needed, record.envelope + 1ULL);
  }
  if (needed <= messages.envelopes.size() || needed > segment_messages_max) return false;
  const auto missing = needed - messages.envelopes.size();
  before.restore(messages);
  messages.envelopes.resize(before.envelopes + missing);
  return codec_.unpack(part, segment);
}

}  // namespace outbox::store
