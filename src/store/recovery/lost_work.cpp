#include "store/recovery/lost_work.hpp"

namespace outbox::store {

void LostWork::note_damaged_row(const StoredRow& row) {
  const Tree& work = trees_["work"];
  const auto position = static_cast<Position>(row.integer(work.column("position")));
  if (row.bytes(work.column("class")) == "corrupt") return;  // counted by an earlier incident
  Mask& likely = doubts_[{segment_of(position), row.integer(work.column("sink"))}].likely;
  likely = likely | Mask::from_stored(index_of(position), row.bytes(work.column("mask")));
}

void LostWork::find_missing_rows() {
  for (const auto& named : trees_.all()) {
    const Tree& index = named.second;
    if (index.table != "work" || index.name == "work") continue;
    const bool is_whole = trees_.walk_rows(index, [&](const StoredRow& entry, bool is_intact) {
      const auto sink = entry.integer(index.column("sink"));
      const auto position = static_cast<Position>(entry.integer(index.column("position")));
      if (!is_intact || target_.number("SELECT 1 FROM work WHERE sink = ? AND dead = ? AND position = ?", sink,
                                       entry.integer(index.column("dead")), position) != 0) {
        return;
      }
      Doubt& doubt = doubts_[{segment_of(position), sink}];
      doubt.first = std::min(doubt.first, index_of(position));
      doubt.likely.add(index_of(position));
    });
    doubts_everything_ |= !is_whole;
  }
  // Whatever else looked like a row was a deleted one, or has its key damaged.
  if (!doubts_everything_) std::erase_if(doubts_, [](const auto& each) { return each.second.first == Mask::none; });
}

SegmentId LostWork::first_from(SegmentId start) const {
  const auto first = doubts_.lower_bound({start, 0});
  return first == doubts_.end() ? no_segment : std::min(first->first.first, no_segment);
}

LostWork::Doubt LostWork::in(SegmentId segment, SinkId sink) const {
  const auto found = doubts_.find({segment, sink});
  Doubt doubt = found == doubts_.end() ? Doubt{} : found->second;
  if (doubts_everything_) doubt.first = 0;
  return doubt;
}

}  // namespace outbox::store
