#pragma once

#include <string>

#include "core/policy/sink_policy.hpp"
#include "store/log/mask.hpp"
#include "store/views.hpp"

namespace outbox::store {

// Stored by number. The first three are in the index that claims read.
enum class Stage {
  ready = 0,     // may be claimed
  retrying = 1,  // until `due`
  leased = 2,    // to `token`, until `due`
  waiting = 3,   // behind an earlier message with the same key
  dead = 4,
};

// How far some messages have come with one sink.
struct Progress {
  bool operator==(const Progress&) const = default;

  State state() const {
    if (stage == Stage::dead) return State::dead;
    if (stage == Stage::leased) return State::leased;
    return attempts > 0 ? State::retrying : State::pending;
  }

  Instant expiry(const Facts& message, const RetryPolicy& policy) const {
    const auto max_age = message.max_age > Duration::zero() ? message.max_age : policy.max_age;
    return max_age > Duration::zero() ? std::max(message.received, requeued_at) + max_age : never;
  }

  Stage stage = Stage::ready;
  Priority priority = default_priority;
  Key key = 0;  // set on the rows of a chain
  std::uint32_t attempts = 0;
  std::uint32_t batch_limit = 0;  // 0 is none
  std::uint32_t strikes = 0;      // how often the sink took other messages between two attempts at these
  Instant due;                    // for a dead row, when it died
  Instant tried_at;               // the start of the last attempt whose failure could have been these messages' doing
  Instant requeued_at;
  std::uint64_t replay = 0;
  std::uint64_t token = 0;
  WallTime died_at;
  std::string dead_class;
  std::string error;
};

// A row of the `work` table: messages of one segment that stand alike with one sink. A message that was routed to a
// sink and is in none of its rows has been delivered.
struct Work {
  Work() = default;
  explicit Work(Progress row_progress) : progress(std::move(row_progress)) {}
  Work(Progress row_progress, const Segment& from, const Mask& members) : progress(std::move(row_progress)) {
    members.for_each([&](std::size_t index) { add(from.facts(index)); });
  }

  void add(const Facts& message) {
    segment = segment_of(message.position);
    mask.add(index_of(message.position));
    bytes += message.size;
    received = std::min(received, message.received);
    topics |= message.topic_bit;
  }
  // With a row of the same segment.
  void join(const Work& other) {
    mask = mask | other.mask;
    bytes += other.bytes;
    received = std::min(received, other.received);
    topics |= other.topics;
  }
  Position position() const { return position_in(segment, mask.first()); }

  Progress progress;
  SegmentId segment = 0;
  Mask mask;
  std::uint64_t bytes = 0;
  Instant received = never;  // of the oldest
  std::uint64_t topics = 0;  // see topic_bit
};

}  // namespace outbox::store
