#pragma once

#include "core/log.hpp"
#include "core/policy/failing_topics.hpp"
#include "core/policy/health.hpp"
#include "core/policy/pace.hpp"
#include "store/log/message_log.hpp"
#include "store/queue/leases.hpp"

namespace outbox::store {

// Which message the next probe tries.
struct ProbeRotation {
  bool wanted = false;  // the last failure could have been its messages' doing
  bool jumps = false;   // and it was `failed`, not `unavailable`
  bool head_is_next = true;
  std::uint64_t topics_tried = 0;
  Instant round_started;
};

// Everything that the store keeps for one sink. Its backlog belongs to its name, and so outlives its configuration.
struct Sink {
  Sink(Database& database, MessageLog& log, SinkId sink_id) : id(sink_id), work(database, sink_id), chains(work, log) {}
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;

  // Something has changed that may let a claim succeed.
  void wake_claims() { claimable_at = {}; }
  // Ends the backoff of every message that has failed so far.
  void hurry(Instant now) {
    chains.hurried_at = now;
    has_rows_to_hurry = true;
    wake_claims();
  }

  Load backlog() const {
    return {work.counters.backlog() + unenrolled.messages, work.counters.backlog_bytes + unenrolled.bytes};
  }

  SinkId id;
  SinkPolicy policy;
  bool configured = false;

  WorkTable work;
  Load unenrolled;  // the newest messages, which have no rows yet
  Chains chains;
  Leases leases{work};

  SinkHealth health;
  FailingTopics failing_topics;
  Pace pace;
  ProbeRotation rotation;
  Instant claimable_at;  // no claim can succeed earlier
  bool has_rows_to_hurry = false;
  Instant first_death;  // no dead letter is older

  Histogram delivery_seconds{delivery_seconds_bounds};
  log::Summary failure_log, dead_log, drop_log;
};

}  // namespace outbox::store
