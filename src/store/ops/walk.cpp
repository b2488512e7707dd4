#include "store/ops/walk.hpp"

namespace outbox::store {
namespace {

// A step takes a few milliseconds at most: a row costs one unit, and a KiB of a segment that is read another.
constexpr std::size_t step_cost_max = 2048;

bool may_match(const Work& row, const Filter& filter) {
  const Progress& progress = row.progress;
  return (!filter.state || progress.state() == *filter.state) &&
         (filter.topic.empty() || (row.topics & topic_bit(filter.topic)) != 0) &&
         (filter.dead_class.empty() || progress.dead_class == filter.dead_class) &&
         progress.died_at >= filter.died_since && (!filter.skips_leased || progress.stage != Stage::leased);
}

Mask matching(const Work& row, const Segment& segment, const Filter& filter, Position start) {
  Mask matched;
  row.mask.for_each([&](std::size_t index) {
    const bool has_topic =
        filter.topic.empty() || (segment.holds(index) && segment.messages.envelope(index).topic == filter.topic);
    if (has_topic && position_in(segment.id, index) >= start) matched.add(index);
  });
  return matched;
}

}  // namespace

std::optional<Position> walk(Tables& tables, Sink& sink, const Filter& filter, Position start,
                             const VisitMatches& visit) {
  tables.enrol();
  for (std::size_t cost = 0;;) {
    const auto first = sink.work.from(segment_of(start), filter.dead).next();
    if (!first) return std::nullopt;
    if (cost >= step_cost_max) return start;
    auto rows = sink.work.in_segment(first->segment, filter.dead);
    cost += rows.size();
    std::erase_if(rows, [&](const Work& row) { return !may_match(row, filter); });
    if (!rows.empty()) {
      const auto segment = tables.log.read(first->segment);
      cost += segment->content_bytes() / KiB;
      std::vector<Match> matches;
      for (Work& row : rows) {
        if (const Mask matched = matching(row, *segment, filter, start); !matched.empty())
          matches.push_back({std::move(row), matched});
      }
      if (const auto stop = visit(*segment, matches); stop != Mask::none) return position_in(segment->id, stop);
    }
    start = position_in(first->segment + 1);
  }
}

std::optional<Position> visit_segments(Tables& tables, Position start,
                                       const std::function<SegmentId(SegmentId)>& first_from,
                                       const std::function<std::size_t(const Segment&)>& visit) {
  for (std::size_t cost = 0;;) {
    const SegmentId id = first_from(segment_of(start));
    if (id == no_segment) return std::nullopt;
    if (cost >= step_cost_max) return start;
    const auto segment = tables.log.read(id);
    constexpr std::size_t cost_of_queries = 16;
    cost += visit(*segment) + segment->content_bytes() / KiB + cost_of_queries;
    start = position_in(id + 1);
  }
}

}  // namespace outbox::store
