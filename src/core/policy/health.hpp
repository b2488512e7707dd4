#pragma once

#include <string>

#include "core/policy/sink_policy.hpp"
#include "core/policy/verdict.hpp"

namespace outbox {

inline constexpr Duration retry_after_max = 1h;

// A sink's backoff and circuit breaker. All of it is stored, and so survives a restart.
struct SinkHealth {
  // When the next attempt may start.
  Instant next_attempt() const { return paused ? never : std::max(backoff_until, retry_after_until); }
  // Whether the circuit is open, or would be with the breaker on.
  bool is_failing(const SinkPolicy& policy) const {
    return circuit_open || failures_in_a_row >= policy.breaker.failures;
  }

  // The receiver answered for itself, even if only to reject. Returns whether that closed the circuit.
  bool record_answer(Instant started);
  // `counts` is false for messages that keep failing while others pass: they must not open the circuit.
  void record_failure(const SinkPolicy& policy, const Verdict& verdict, bool counts, Instant now, double jitter);
  void record_probe(const SinkPolicy& policy, Instant now) { backoff_until = now + policy.breaker.cooldown; }
  void forget_failures();

  bool paused = false;
  bool circuit_open = false;
  std::uint32_t failures_in_a_row = 0;
  std::uint32_t backoff_rounds = 0;
  Instant backoff_until;
  Instant retry_after_until;
  Instant last_pass_started;  // when the newest attempt that delivered was begun

  WallTime last_success;
  WallTime last_failure;
  std::string last_error;
};

}  // namespace outbox
