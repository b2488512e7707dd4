#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "core/hash.hpp"
#include "core/messages.hpp"
#include "core/policy/verdict.hpp"

// What producers and sinks ask of the store, and its answers.
namespace outbox::store {

// An Idempotency-Key, which covers a whole request.
struct RequestKey {
  Hash128 key;
  std::uint64_t fingerprint = 0;
};

// Stored whole or not at all.
struct Append {
  Messages messages;
  std::vector<std::optional<Hash128>> dedupe_keys;  // none, or one for each message
  std::optional<RequestKey> request_key;
};

struct Receipt {
  std::vector<MessageId> ids;  // in input order; a duplicate has its original's
  std::size_t duplicates = 0;
};

struct Claim {
  std::size_t max_messages = 1;
  std::size_t max_bytes = std::numeric_limits<std::size_t>::max();  // the first message may exceed it
  // One attempt decides for the whole batch, so the batch must respect the splitting that failures have caused.
  bool as_one = false;
  // The claimant never delivers a message ahead of an earlier one in the batch.
  bool several_per_key = false;
  // If set, the work is shared among the sink's `concurrency`, in lots no smaller than this.
  std::size_t share_min = 0;
};

// How an attempt at some of a lease's messages ended.
struct Report {
  std::uint64_t lease_token = 0;
  std::vector<MessageId> ids;
  Verdict verdict;
  bool as_one = false;  // the verdict is on these messages together, not on each
};

struct Settlement {
  std::vector<MessageId> delivered, retrying, dead, stale;
};

struct Renewal {
  std::vector<MessageId> extended, stale;
  WallTime lease_until;
};

}  // namespace outbox::store
