#include "store/capacity/downsample.hpp"

#include "store/capacity/summary.hpp"
#include "store/ops/withdraw.hpp"

namespace outbox::store {
namespace {

// A step reads on past the first figure only to see the end of a window.
constexpr std::size_t bytes_per_step = 2 * MiB;
constexpr std::size_t bytes_per_step_max = 16 * MiB;

bool is_untried(const Progress& progress) {
  return progress.attempts == 0 && progress.key == 0 && progress.tried_at == Instant{} &&
         progress.requeued_at == Instant{};
}

class Step {
 public:
  Step(Tables& tables, const DownsampleRule& rule)
      : tables_(tables), rule_(rule), bookmark_(tables.pressure.downsampling[rule.topic]) {}

  void run() {
    gather();
    for (const auto& [place, group] : groups_) {
      if (!is_unfinished(place.first.window)) summarise(place.first, place.second, group);
    }
    replace_originals();
  }

 private:
  struct Source {
    std::shared_ptr<const Segment> segment;
    Holders holders;
    Mask summarised;
  };
  struct Group {
    Summary summary;
    std::vector<Position> members;
    std::size_t bytes = 0;
    Priority priority = 255;
  };

  // Readings of the newest window, and stragglers of the one before, may follow what this step has read.
  bool is_unfinished(WallTime window) const {
    return newest_window_ && window <= *newest_window_ && *newest_window_ - window <= rule_.every;
  }

  SegmentId first_unfinished_segment(SegmentId otherwise) const {
    for (const auto& [window, segment] : first_segment_of_) {
      if (is_unfinished(window)) otherwise = std::min(otherwise, segment);
    }
    return otherwise;
  }

  void gather() {
    for (SegmentId next = bookmark_.segment;;) {
      const auto id = next_waiting_segment(tables_, next, topic_bit(rule_.topic));
      if (!id) newest_window_.reset();
      if (!id || !read(*id)) {
        const Duration pause = std::clamp<Duration>(rule_.every / 4, 1s, 1min);
        bookmark_ = {first_unfinished_segment(id.value_or(tables_.log.open_segment().id)), tables_.now + pause};
        return;
      }
      next = *id + 1;
      if (bytes_read_ >= bytes_per_step_max) newest_window_.reset();
      if (bytes_read_ < bytes_per_step) continue;
      if (const auto resume = first_unfinished_segment(next); resume > sources_.begin()->first) {
        bookmark_.segment = std::min(resume, tables_.log.open_segment().id);
        return;
      }
    }
  }

  // False on meeting a message that is too young, as all after it are.
  bool read(SegmentId id) {
    Source& source = sources_.try_emplace(id, tables_.log.read(id), Holders(tables_, id, is_untried)).first->second;
    const Messages& messages = source.segment->messages;
    bytes_read_ += source.segment->content_bytes() + messages.size() * sizeof(Record) + KiB;
    const Mask candidates = source.holders.free_to_take();
    for (auto at = candidates.first(); at != Mask::none; at = candidates.first(at + 1)) {
      if (!source.segment->holds(at)) continue;
      const Envelope& envelope = messages.envelope(at);
      const Record& record = messages.records[at];
      if (envelope.topic != rule_.topic || !envelope.is_json || record.ordering_key.size > 0) continue;
      const auto window = window_of(rule_, messages.payload(at), record.received_wall);
      if (window) newest_window_ = window;
      if (tables_.now - record.received < rule_.older_than) return false;
      if (!window) continue;

      first_segment_of_.try_emplace(*window, id);
      Group& group = groups_[{cell_of(rule_, messages.payload(at), *window), source.holders.sinks_of(at)}];
      group.summary.add(rule_, messages.payload(at));
      group.members.push_back(position_in(id, at));
      group.bytes += record.payload.size;
      group.priority = std::min(group.priority, envelope.priority);
    }
    return true;
  }

  void summarise(const Cell& cell, const std::vector<SinkId>& sinks, const Group& group) {
    const std::string payload = group.summary.json(rule_, cell);
    if (payload.size() >= group.bytes) return;
    const Envelope envelope{.topic = rule_.topic + ".summary",
                            .content_type = "application/json",
                            .priority = group.priority,
                            .is_json = true,
                            .sinks = sinks};
    summaries_.records.push_back({summaries_.add_bytes(payload), {}, summaries_.add_envelope(envelope)});
    for (const Position member : group.members) sources_.at(segment_of(member)).summarised.add(index_of(member));
  }

  void replace_originals() {
    for (const auto& [id, source] : sources_) {
      if (source.summarised.empty()) continue;
      for (Sink& sink : tables_.sinks) {
        sink.work.counters.summarised_total +=
            withdraw(tables_, sink, *source.segment, source.holders.matches(sink, source.summarised));
      }
    }
    MessageCopier copier;
    for (std::size_t i = 0; i < summaries_.size(); ++i) tables_.add_to_log(copier, summaries_, i);
    tables_.count_new_messages();
    if (summaries_.empty()) return;
    tables_.pressure.downsample_log.write(
        log::Level::warning,
        fmt::format("the store is filling, so old messages on {0} become summaries on {0}.summary", rule_.topic));
  }

  Tables& tables_;
  const DownsampleRule& rule_;
  Bookmark& bookmark_;
  std::map<SegmentId, Source> sources_;
  std::map<std::pair<Cell, std::vector<SinkId>>, Group> groups_;
  std::map<WallTime, SegmentId> first_segment_of_;
  std::optional<WallTime> newest_window_;
  std::size_t bytes_read_ = 0;
  Messages summaries_;
};

}  // namespace

Instant next_downsampling(Tables& tables, const DownsampleRule& rule) {
  return tables.space.is_above(rule.above) ? tables.pressure.downsampling[rule.topic].next_look : never;
}

void downsample_some(Tables& tables, const DownsampleRule& rule) {
  // History goes first, and new messages may have been counted at more than they take.
  tables.space.measure();
  if (!tables.space.is_above(rule.above)) return;
  if (tables.pressure.is_evicting && tables.history.oldest() <= tables.now) return;
  Step(tables, rule).run();
}

}  // namespace outbox::store
