#pragma once

#include <memory>
#include <optional>
#include <span>

#include "core/attributes.hpp"
#include "core/policy/verdict.hpp"
#include "deliver/options.hpp"
#include "runtime/task.hpp"

namespace outbox::deliver {

// One message of a batch.
struct Parcel {
  Parcel(const Batch& batch, std::size_t i)
      : ticket(batch.tickets[i]),
        record(batch.messages.records[i]),
        envelope(batch.messages.envelope(i)),
        payload(batch.messages.payload(i)),
        ordering_key(batch.messages.ordering_key(i)) {}

  const Ticket& ticket;
  const Record& record;
  const Envelope& envelope;
  std::string_view payload;
  std::string_view ordering_key;
};

// How an attempt ended for some of the parcels that a driver was given.
struct Result {
  Verdict verdict;
  std::vector<std::uint32_t> parcels;  // their places, ascending; empty for all
  bool as_one = true;                  // they passed or failed together, so a bad one is found by splitting
};

// A parcel that is in no result is handed back without an attempt.
using Results = std::vector<Result>;

inline Results for_all(Verdict verdict) { return Results(1, Result{std::move(verdict)}); }

// A type of sink. It encodes, sends and classifies; retries, splitting and the breaker are not its business.
// Owned by one shard, which it must never block.
class Driver {
 public:
  enum class Batching {
    none,      // `send` gets one parcel
    together,  // it gets many, and never delivers one unless the earlier ones with its key are delivered too
  };

  virtual ~Driver() = default;

  virtual Batching batching() const = 0;
  // Why the destination could never take this message, if that is known without asking it.
  virtual std::optional<std::string> objection(const Parcel& parcel) const = 0;
  // Up to `concurrency` of these run at once. Each ends within the sink's `timeout` of its last progress.
  virtual Task<Results> send(std::span<const Parcel> parcels) = 0;
  // Tries the connection and the credentials, without sending a message.
  virtual Task<Verdict> probe() = 0;
  // Ends the attempts in progress, as far as it can.
  virtual void abort() = 0;
  // If so, it is destroyed on another thread. If not, on its shard, or after that has stopped.
  virtual bool blocks_when_destroyed() const { return false; }
};

// What a receiver should recognise repeats by: the same for each attempt, and another for an operator's replay.
inline std::string idempotency_key(const Ticket& ticket) {
  return ticket.replay == 0 ? ticket.id.text() : ticket.id.text() + "-replay-" + std::to_string(ticket.replay);
}

// Whether a stored attribute tells of another agent's replay, and gives way to this agent's own.
inline bool is_superseded(const Attribute& attribute, const Ticket& ticket) {
  return ticket.replay != 0 && is_of_event(attribute) && attribute.name == replay_extension;
}

}  // namespace outbox::deliver
