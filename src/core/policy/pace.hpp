#pragma once

#include <limits>

#include "core/policy/sink_policy.hpp"

namespace outbox {

// How much a sink may be handed at once: its rate limit, and a window that time-outs shrink.
class Pace {
 public:
  static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

  Instant next_batch() const { return next_batch_; }
  std::size_t batches_in_flight_max() const { return window_batches_; }
  std::size_t messages_max(const SinkPolicy& policy) const { return burst(policy.rate_limit.messages); }
  std::size_t bytes_max(const SinkPolicy& policy) const {
    return std::min(window_bytes_, burst(policy.rate_limit.bytes));
  }

  void record_claim(const SinkPolicy& policy, std::size_t messages, std::size_t bytes, Instant now);
  void record_timeout(std::size_t batch_bytes, std::size_t batches_in_flight);
  void record_delivery(const SinkPolicy& policy, std::size_t batch_bytes, Duration took);

 private:
  // A batch holds a quarter second's allowance at most, so that no second sees much more than its share.
  static std::size_t burst(std::uint64_t per_second) { return per_second == 0 ? unlimited : (per_second + 3) / 4; }

  Instant next_batch_;
  std::size_t window_batches_ = unlimited;
  std::size_t window_bytes_ = unlimited;
};

}  // namespace outbox
