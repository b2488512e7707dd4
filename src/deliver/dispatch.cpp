#include "deliver/dispatch.hpp"

#include <algorithm>

namespace outbox::deliver {

std::span<const Parcel> Dispatch::next() {
  in_flight_.clear();
  const std::size_t wanted = driver_.batching() == Driver::Batching::none ? 1 : batch_.tickets.size();
  in_flight_.reserve(wanted);
  while (handed_out_ < batch_.tickets.size() && in_flight_.size() < wanted) {
    const Parcel parcel(batch_, handed_out_++);
    if (!stopped_keys_.empty() && stopped_keys_.contains({parcel.envelope.topic, parcel.ordering_key})) {
      report(parcel, {Outcome::released});
    } else if (auto objection = driver_.objection(parcel)) {
      report(parcel, {.outcome = Outcome::rejected, .error = std::move(*objection), .unsent = true});
    } else {
      in_flight_.push_back(parcel);
    }
  }
  return in_flight_;
}

void Dispatch::conclude(Results results) {
  // The breaker then sees a batch that partly passed as a sink that works.
  std::ranges::stable_partition(results,
                                [](const Result& result) { return result.verdict.outcome != Outcome::delivered; });
  std::vector<bool> has_result(in_flight_.size());
  for (Result& result : results) {
    const auto count = result.parcels.empty() ? in_flight_.size() : result.parcels.size();
    const bool as_one = result.as_one && driver_.batching() != Driver::Batching::none;
    if (as_one) reports_.push_back({batch_.lease_token, {}, result.verdict, true});
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t place = result.parcels.empty() ? i : result.parcels[i];
      has_result[place] = true;
      if (as_one) {
        reports_.back().ids.push_back(in_flight_[place].ticket.id);
      } else {
        report(in_flight_[place], result.verdict);
      }
    }
  }
  for (std::size_t place = 0; place < in_flight_.size(); ++place) {
    if (!has_result[place]) report(in_flight_[place], {Outcome::released});
  }
}

void Dispatch::release_rest() {
  while (handed_out_ < batch_.tickets.size()) report({batch_, handed_out_++}, {Outcome::released});
}

void Dispatch::report(const Parcel& parcel, const Verdict& verdict) {
  const bool is_plain = verdict.outcome == Outcome::delivered || verdict.outcome == Outcome::released;
  if (!is_plain && !parcel.ordering_key.empty()) stopped_keys_.emplace(parcel.envelope.topic, parcel.ordering_key);
  const bool joins_last = !reports_.empty() && !reports_.back().as_one && reports_.back().verdict == verdict;
  if (!joins_last) reports_.push_back({batch_.lease_token, {}, verdict});
  reports_.back().ids.push_back(parcel.ticket.id);
}

}  // namespace outbox::deliver
