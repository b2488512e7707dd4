#include "core/policy/retry.hpp"

#include <algorithm>
#include <cmath>

namespace outbox {
namespace {

std::uint32_t half(std::size_t batch_size) { return static_cast<std::uint32_t>((batch_size + 1) / 2); }

}  // namespace

Duration backoff(const RetryPolicy& policy, std::uint32_t failures, double jitter) {
  const int doublings = static_cast<int>(std::clamp(failures, 1U, 64U)) - 1;
  const double grown = std::ldexp(static_cast<double>(policy.initial.count()), doublings);
  const double capped = std::min(grown, static_cast<double>(policy.max.count()));
  return Duration(static_cast<Duration::rep>(capped * (1 - jitter / 4)));
}

NextStep after_failure(const RetryPolicy& policy, const Attempt& attempt) {
  NextStep next{.attempts = attempt.earlier_attempts + 1};
  const bool alone = attempt.batch_size == 1;
  const bool limited = attempt.max_attempts != 0;
  // A message dies only of a failure that was its own, so its last attempt is made alone.
  next.dies = alone && limited && next.attempts >= attempt.max_attempts;
  if (limited && next.attempts + 1 >= attempt.max_attempts) {
    next.batch_limit = 1;
  } else {
    next.batch_limit = next.attempts == 1 ? static_cast<std::uint32_t>(attempt.batch_size) : half(attempt.batch_size);
  }
  // While the sink takes other batches this one holds a bad message, and the good ones should not wait for it.
  next.delay = backoff(policy, !alone && attempt.others_pass ? 1 : next.attempts, attempt.jitter);
  return next;
}

NextStep after_rejection(const Attempt& attempt) {
  if (attempt.batch_size == 1) return {.dies = true, .attempts = attempt.earlier_attempts + 1};
  return {.attempts = attempt.earlier_attempts, .batch_limit = half(attempt.batch_size)};
}

NextStep after_suspicion(const RetryPolicy& policy, const Attempt& attempt, Duration sink_backoff) {
  return {.attempts = attempt.earlier_attempts,
          .batch_limit = half(attempt.batch_size),
          .delay = sink_backoff + backoff(policy, 1, attempt.jitter)};
}

}  // namespace outbox
