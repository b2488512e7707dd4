#pragma once

#include <memory>
#include <optional>
#include <span>

#include "core/messages.hpp"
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

// A type of sink. It encodes, sends and classifies; retries, splitting and the breaker are not its business.
// Owned by one shard, which it must never block.
class Driver {
 public:
  virtual ~Driver() = default;

  // If not, `send` is given one message at a time.
  virtual bool sends_batches() const = 0;
  // Why the format cannot carry this message, if it cannot.
  virtual std::optional<std::string> objection(const Parcel& parcel) const = 0;
  // One attempt, which passes or fails as a whole.
  virtual Task<Verdict> send(std::span<const Parcel> parcels) = 0;
  // Ends the attempts in progress, as far as it can.
  virtual void abort() = 0;
};

// Null for a pull sink.
std::unique_ptr<Driver> make_driver(Executor shard, const SinkOptions& options);

}  // namespace outbox::deliver
