#include "deliver/dispatch.hpp"

namespace outbox::deliver {

std::span<const Parcel> Dispatch::next() {
  in_flight_.clear();
  const std::size_t wanted = driver_.sends_batches() ? batch_.tickets.size() : 1;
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

void Dispatch::conclude(Verdict verdict) {
  if (!driver_.sends_batches()) return report(in_flight_.front(), std::move(verdict));
  store::Report& whole = reports_.emplace_back(store::Report{batch_.lease_token, {}, std::move(verdict), true});
  whole.ids.reserve(in_flight_.size());
  for (const Parcel& parcel : in_flight_) whole.ids.push_back(parcel.ticket.id);
}

void Dispatch::release_rest() {
  while (handed_out_ < batch_.tickets.size()) report({batch_, handed_out_++}, {Outcome::released});
}

void Dispatch::report(const Parcel& parcel, Verdict verdict) {
  const bool is_plain = verdict.outcome == Outcome::delivered || verdict.outcome == Outcome::released;
  if (!is_plain && !parcel.ordering_key.empty()) stopped_keys_.emplace(parcel.envelope.topic, parcel.ordering_key);
  const bool joins_last = !reports_.empty() && !reports_.back().as_one && reports_.back().verdict == verdict;
  if (!joins_last) reports_.push_back({batch_.lease_token, {}, std::move(verdict)});
  reports_.back().ids.push_back(parcel.ticket.id);
}

}  // namespace outbox::deliver
