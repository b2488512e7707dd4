#pragma once

#include "core/policy/sink_policy.hpp"
#include "core/policy/verdict.hpp"

// What becomes of messages after an attempt that did not deliver them.
namespace outbox {

// The wait after the nth failure: doubles from `initial` to `max`, less up to a quarter for `jitter` in [0, 1).
Duration backoff(const RetryPolicy& policy, std::uint32_t failures, double jitter);

struct Attempt {
  std::uint32_t earlier_attempts = 0;
  std::uint32_t max_attempts = 0;  // the message's own limit, else the sink's; 0 is none
  std::size_t batch_size = 1;      // how many messages shared this verdict
  bool others_pass = false;        // the sink has taken other messages while these kept failing
  double jitter = 0;
};

struct NextStep {
  bool dies = false;
  std::uint32_t attempts = 0;
  std::uint32_t batch_limit = 0;  // the largest batch that these messages may travel in next
  Duration delay{};
};

NextStep after_failure(const RetryPolicy& policy, const Attempt& attempt);
NextStep after_rejection(const Attempt& attempt);
// The sink was unavailable for messages that others have overtaken once, which may be chance. They use up no attempt,
// but are split, and step aside for longer than the sink's own backoff so that others get a turn.
NextStep after_suspicion(const RetryPolicy& policy, const Attempt& attempt, Duration sink_backoff);

}  // namespace outbox
