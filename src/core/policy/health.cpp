#include "core/policy/health.hpp"

#include <utility>

#include "core/policy/retry.hpp"

namespace outbox {

bool SinkHealth::record_answer(Instant started) {
  failures_in_a_row = backoff_rounds = 0;
  // An attempt that was already under way when the sink backed off does not end the wait.
  if (circuit_open || started >= backoff_until) backoff_until = {};
  return std::exchange(circuit_open, false);
}

void SinkHealth::record_failure(const SinkPolicy& policy, const Verdict& verdict, bool counts, Instant now,
                                double jitter) {
  if (verdict.retry_after > Duration::zero()) {
    retry_after_until = std::max(retry_after_until, now + std::min(verdict.retry_after, retry_after_max));
  }
  if (!counts) return;
  ++failures_in_a_row;
  if (circuit_open) return;
  if (policy.breaker.enabled && failures_in_a_row >= policy.breaker.failures) {
    circuit_open = true;
    record_probe(policy, now);
  } else if (verdict.outcome == Outcome::unavailable && now >= backoff_until) {
    // Attempts that were in flight together make one round, not several.
    backoff_until = now + backoff(policy.retry, ++backoff_rounds, jitter);
  }
}

void SinkHealth::forget_failures() {
  circuit_open = false;
  failures_in_a_row = backoff_rounds = 0;
  backoff_until = retry_after_until = {};
}

}  // namespace outbox
