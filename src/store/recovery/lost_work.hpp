#pragma once

#include "store/log/mask.hpp"
#include "store/recovery/trees.hpp"

namespace outbox::store {

// Where rows of the `work` table are missing. Having no row means delivered, so there the messages must go again.
//
// Every row is also in an index, which tells its sink and its first message.
class LostWork {
 public:
  struct Doubt {
    std::size_t first = Mask::none;  // nothing before this index is affected
    Mask likely;                     // what damaged rows seem to have held
  };

  // `target` has the rows that are intact.
  LostWork(Trees& trees, Database& target) : trees_(trees), target_(target) {}

  void note_damaged_row(const StoredRow& row);
  // Call if the table was not whole.
  void find_missing_rows();
  void doubt_everything() { doubts_everything_ = true; }

  bool exists() const { return doubts_everything_ || !doubts_.empty(); }
  SegmentId first_from(SegmentId start) const;
  Doubt in(SegmentId segment, SinkId sink) const;

 private:
  Trees& trees_;
  Database& target_;
  std::map<std::pair<SegmentId, std::uint64_t>, Doubt> doubts_;  // by segment and sink
  bool doubts_everything_ = false;
};

}  // namespace outbox::store
