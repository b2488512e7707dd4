#pragma once

#include "core/policy/sink_policy.hpp"

namespace outbox {

// A receiver may fail one topic and take the rest. That topic's backlog would open the circuit again after every
// probe, so it gets a breaker of its own: it is tried once per cooldown, and meanwhile the others flow.
// Topics are sets of bits here.
class FailingTopics {
 public:
  // `ends_outage` if the breaker had seen enough failures to open.
  void record_answer(std::uint64_t topics, bool ends_outage, Instant now) {
    failed_ &= ~topics;
    suspects_ &= ~topics;
    if (!ends_outage) return;
    suspects_ = failed_;
    suspected_since_ = now;
    held_until_ = {};
  }

  // Returns whether the topics are to blame, and not the sink.
  bool record_failure(const BreakerPolicy& policy, std::uint64_t topics, Instant started, Instant now) {
    failed_ |= topics;
    if ((topics & suspects_) == 0 || started < suspected_since_) return false;
    if (now >= held_until_) held_ = 0;
    held_ |= topics;
    held_until_ = now + policy.cooldown;
    return true;
  }

  std::uint64_t held_back(Instant now) const { return now < held_until_ ? held_ & suspects_ : 0; }
  Instant held_until() const { return held_until_; }

 private:
  std::uint64_t failed_ = 0;    // and have not passed since
  std::uint64_t suspects_ = 0;  // those of them that another topic's probe has overtaken
  std::uint64_t held_ = 0;      // failed again after that
  Instant suspected_since_;
  Instant held_until_;
};

}  // namespace outbox
