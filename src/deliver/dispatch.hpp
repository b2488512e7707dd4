#pragma once

#include <set>

#include "deliver/driver.hpp"
#include "store/requests.hpp"

namespace outbox::deliver {

// Works through one leased batch: hands out what is to be sent, and collects a report on every message.
class Dispatch {
 public:
  Dispatch(const Batch& batch, const Driver& driver) : batch_(batch), driver_(driver) {}

  // The messages for the next attempt: all of them, or one, as the driver needs. Empty when none is left.
  std::span<const Parcel> next();
  // For what `next` last returned.
  void conclude(Results results);
  // Gives back all that `next` has not handed out.
  void release_rest();

  std::vector<store::Report> take_reports() { return std::exchange(reports_, {}); }

 private:
  using TopicAndKey = std::pair<std::string_view, std::string_view>;

  void report(const Parcel& parcel, const Verdict& verdict);

  const Batch& batch_;
  const Driver& driver_;
  std::size_t handed_out_ = 0;
  std::vector<Parcel> in_flight_;
  std::set<TopicAndKey> stopped_keys_;  // a message of theirs was not delivered, so the later ones must wait
  std::vector<store::Report> reports_;
};

}  // namespace outbox::deliver
