#pragma once

#include "store/ops/walk.hpp"

// Taking messages from a sink without delivering them: what deleting, dropping, summarising and moving share.
namespace outbox::store {

// Leaves the rest of the row in place.
void take_out(Sink& sink, const Segment& segment, const Match& match);
// The sink is no longer owed the messages, none of which may be leased. Returns how many they were.
std::size_t withdraw(Tables& tables, Sink& sink, const Segment& segment, const std::vector<Match>& matches);

Mask members_of(const std::vector<Match>& matches);
std::vector<Match> narrowed(std::vector<Match> matches, const Mask& to);

// The first segment from `start` in which a message of these topics may be waiting for any sink.
std::optional<SegmentId> next_waiting_segment(Tables& tables, SegmentId start, std::uint64_t topic_bits);

// Every sink's rows in one segment. Room is gained only by taking a message from all the sinks that hold it.
class Holders {
 public:
  // Rows that are leased, dead or fail `may_take` keep their messages.
  Holders(Tables& tables, SegmentId segment, bool (*may_take)(const Progress&));

  Mask free_to_take() const { return waiting_ - kept_; }
  std::vector<SinkId> sinks_of(std::size_t index) const;
  std::vector<Match> matches(const Sink& sink, const Mask& messages) const {
    return narrowed(rows_[sink.id], messages);
  }

 private:
  std::vector<std::vector<Match>> rows_;  // by sink
  std::vector<Mask> waiting_for_;         // likewise
  Mask waiting_, kept_;
};

}  // namespace outbox::store
