#pragma once

#include "deliver/driver.hpp"

namespace outbox::deliver::pubsub {

// The parcels of one publish call, by their places.
struct Request {
  std::vector<std::uint32_t> places;
  std::size_t size = 0;  // no less than that of the body
};

// Requests to one topic that must pass one after another, because they have one ordering key.
struct Lane {
  std::string topic;
  std::vector<Request> requests;
};

// Turns messages into publish calls that keep within the service's limits.
class Encoder {
 public:
  explicit Encoder(std::string topic_setting) : topic_setting_(std::move(topic_setting)) {}

  std::optional<std::string> objection(const Parcel& parcel);
  std::vector<Lane> plan(std::span<const Parcel> parcels);
  std::string encode(std::span<const Parcel> parcels, const Request& request);

 private:
  // What follows from an envelope, and so is the same for long runs of messages.
  struct Common {
    std::string topic;
    std::string attributes;  // the start of a JSON object
    std::size_t attribute_count = 0;
    std::optional<std::string> objection;
  };

  const Common& common_to(const Envelope& envelope);

  std::string topic_setting_;
  std::optional<Envelope> last_envelope_;
  Common last_common_;
};

}  // namespace outbox::deliver::pubsub
