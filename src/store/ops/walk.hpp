#pragma once

#include <functional>

#include "store/tables.hpp"
#include "store/views.hpp"

namespace outbox::store {

// A row, and those of its messages that a filter has matched.
struct Match {
  Work row;
  Mask messages;
};

// Returns the index in the segment at which the walk should stop, or Mask::none to go on.
using VisitMatches = std::function<std::size_t(const Segment& segment, const std::vector<Match>& matches)>;

// Shows `visit` the sink's messages that pass `filter`, a segment at a time from `start`, for one bounded step.
// Returns where the next step starts, unless this one reached the end. `visit` may change the rows.
std::optional<Position> walk(Tables& tables, Sink& sink, const Filter& filter, Position start,
                             const VisitMatches& visit);

// Shows `visit` each segment that `first_from` finds, for one bounded step, and returns like `walk`. `visit` says how
// many rows it has handled.
std::optional<Position> visit_segments(Tables& tables, Position start,
                                       const std::function<SegmentId(SegmentId)>& first_from,
                                       const std::function<std::size_t(const Segment&)>& visit);

}  // namespace outbox::store
