#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loadgen/events.hpp"
#include "loadgen/histogram.hpp"
#include "loadgen/units.hpp"

namespace loadgen {

/// The consecutively numbered events of one request.
struct Batch {
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  std::uint64_t end() const { return first + count; }
};

/// Everything is counted in events.
struct Tally {
  std::uint64_t sent = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t refused = 0;
  std::uint64_t in_doubt = 0;    ///< The reply was lost or left the outcome open, so they may or may not arrive.
  std::uint64_t delivered = 0;   ///< Distinct events that arrived intact.
  std::uint64_t duplicates = 0;  ///< Arrivals after the first.
  std::uint64_t missing = 0;     ///< Acknowledged, and not delivered yet.
  std::uint64_t altered = 0;     ///< Arrivals with a known trace and other bytes.
  std::uint64_t invented = 0;    ///< Arrivals of something that was never sent, or was refused.
  std::uint64_t wrong_ids = 0;   ///< Sightings of an event without an id, or with another than before.
};

/// Sets what was sent and answered against what arrived. An arrival may overtake its acknowledgement.
///
/// An event costs three bits, half a byte for sampled send times, and four bytes more once ids are recorded.
class Ledger {
 public:
  explicit Ledger(const EventSource& events) : events_(events) {}

  /// Numbers the events of a new request. Each batch is later acknowledged, refused or doubted, once.
  Batch issue(std::uint64_t count, Time scheduled);
  void acknowledge(Batch batch);
  void refuse(Batch batch);
  void doubt(Batch batch);

  /// Records an arrival. Returns the event's number if it is intact.
  std::optional<std::uint64_t> receive(std::string_view payload, Time now);

  /// Records the id that a reply or a delivery gave an issued event.
  void observe_id(std::uint64_t number, std::string_view id);

  /// Requests in doubt of which some events have arrived, but not all. The agent stores a request whole or not at all.
  std::uint64_t torn_requests() const;

  /// Whether everything that is owed has arrived.
  bool settled() const { return tally_.missing == 0 && torn_requests() == 0; }

  const Tally& tally() const { return tally_; }

  /// From a request's scheduled time to an event's first arrival, for a sample of the events.
  const Histogram& delivery_latency() const { return delivery_latency_; }
  std::optional<Time> first_delivery() const { return first_delivery_; }
  Time last_delivery() const { return last_delivery_; }

 private:
  /// A prime, so that the sample covers every position in a batch.
  static constexpr std::uint64_t events_per_sample = 17;

  std::uint64_t delivered_of(Batch batch) const;
  void deliver(std::uint64_t number, Time now);

  const EventSource& events_;
  Tally tally_;
  std::vector<bool> acknowledged_;
  std::vector<bool> refused_;
  std::vector<bool> delivered_;
  std::vector<Batch> in_doubt_;
  std::deque<std::uint32_t> id_hashes_;  // Zero until an id is seen.
  std::deque<Time> sampled_send_times_;
  Histogram delivery_latency_;
  std::optional<Time> first_delivery_;
  Time last_delivery_;
  std::string expected_payload_;
};

}  // namespace loadgen
