#include "store/ops/withdraw.hpp"

namespace outbox::store {

void take_out(Sink& sink, const Segment& segment, const Match& match) {
  sink.work.erase(match.row);
  sink.work.insert(Work(match.row.progress, segment, match.row.mask - match.messages));
  sink.wake_claims();
}

std::size_t withdraw(Tables& tables, Sink& sink, const Segment& segment, const std::vector<Match>& matches) {
  if (matches.empty()) return 0;
  for (const Match& match : matches) take_out(sink, segment, match);
  for (const Match& match : matches) {
    if (match.row.progress.key != 0) sink.chains.mend(match.row.progress.key, tables.now);
  }
  const Mask members = members_of(matches);
  tables.routing.set_owed(segment, sink.id, tables.routing.owed(segment, sink.id) - members);
  tables.note_settled(segment.id);
  tables.pressure.withdrawn_from.insert(segment.id);
  return members.size();
}

Mask members_of(const std::vector<Match>& matches) {
  Mask members;
  for (const Match& match : matches) members = members | match.messages;
  return members;
}

std::vector<Match> narrowed(std::vector<Match> matches, const Mask& to) {
  for (Match& match : matches) match.messages = match.messages & to;
  std::erase_if(matches, [](const Match& match) { return match.messages.empty(); });
  return matches;
}

std::optional<SegmentId> next_waiting_segment(Tables& tables, SegmentId start, std::uint64_t topic_bits) {
  tables.enrol();
  SegmentId first = no_segment;
  for (Sink& sink : tables.sinks) first = sink.work.first_waiting(start, first, topic_bits);
  return first == no_segment ? std::nullopt : std::optional(first);
}

Holders::Holders(Tables& tables, SegmentId segment, bool (*may_take)(const Progress&)) {
  for (Sink& sink : tables.sinks) {
    std::vector<Match>& rows = rows_.emplace_back();
    for (Work& row : sink.work.in_segment(segment)) {
      const Mask all = row.mask;
      const Stage stage = row.progress.stage;
      if (stage == Stage::leased || stage == Stage::dead || !may_take(row.progress)) {
        kept_ = kept_ | all;
      } else {
        rows.push_back({std::move(row), all});
      }
    }
    waiting_ = waiting_ | waiting_for_.emplace_back(members_of(rows));
  }
}

std::vector<SinkId> Holders::sinks_of(std::size_t index) const {
  std::vector<SinkId> sinks;
  for (SinkId sink = 0; sink < waiting_for_.size(); ++sink) {
    if (waiting_for_[sink].has(index)) sinks.push_back(sink);
  }
  return sinks;
}

}  // namespace outbox::store
