#include "core/policy/pace.hpp"

#include <algorithm>

namespace outbox {

void Pace::record_claim(const SinkPolicy& policy, std::size_t messages, std::size_t bytes, Instant now) {
  const auto time_for = [](std::size_t amount, std::uint64_t per_second) {
    return per_second == 0 ? Duration::zero() : Duration(Duration(1s).count() * amount / per_second);
  };
  const auto cost = std::max(time_for(messages, policy.rate_limit.messages), time_for(bytes, policy.rate_limit.bytes));
  // A claim that comes a little late keeps its place in the schedule, or the rate would fall short of the limit.
  next_batch_ = std::max(next_batch_, now - 10ms) + cost;
}

void Pace::record_timeout(std::size_t batch_bytes, std::size_t batches_in_flight) {
  // A batch that had the link to itself says nothing about sharing it.
  if (batches_in_flight > 1)
    window_batches_ = std::max<std::size_t>(1, std::min(window_batches_, batches_in_flight) / 2);
  window_bytes_ = std::clamp<std::size_t>(batch_bytes / 4, 1, window_bytes_);
}

void Pace::record_delivery(const SinkPolicy& policy, std::size_t batch_bytes, Duration took) {
  if (took > policy.timeout / 4) return;
  window_batches_ = window_batches_ >= policy.concurrency ? unlimited : window_batches_ + 1;
  // Three times, so that a batch of one message can grow to two of uneven size.
  if (window_bytes_ < policy.batch.max_size)
    window_bytes_ = std::max(window_bytes_ + window_bytes_ / 8 + 1, 3 * batch_bytes);
}

}  // namespace outbox
