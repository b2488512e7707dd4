#include "loadgen/ledger.hpp"

#include <algorithm>
#include <functional>

namespace loadgen {
namespace {

void mark(std::vector<bool>& flags, Batch batch) {
  std::fill(flags.begin() + batch.first, flags.begin() + batch.end(), true);
}

}  // namespace

Batch Ledger::issue(std::uint64_t count, Time scheduled) {
  const Batch batch{.first = tally_.sent, .count = count};
  tally_.sent += count;
  if (delivered_.size() < tally_.sent) {
    constexpr std::uint64_t spare_events = 4096;
    for (auto* flags : {&acknowledged_, &refused_, &delivered_}) flags->resize(tally_.sent + spare_events);
  }
  while (sampled_send_times_.size() * events_per_sample < tally_.sent) sampled_send_times_.push_back(scheduled);
  return batch;
}

void Ledger::acknowledge(Batch batch) {
  mark(acknowledged_, batch);
  tally_.acknowledged += batch.count;
  tally_.missing += batch.count - delivered_of(batch);
}

void Ledger::refuse(Batch batch) {
  mark(refused_, batch);
  tally_.refused += batch.count;
  tally_.invented += delivered_of(batch);
}

void Ledger::doubt(Batch batch) {
  tally_.in_doubt += batch.count;
  if (batch.count > 1) in_doubt_.push_back(batch);
}

std::optional<std::uint64_t> Ledger::receive(std::string_view payload, Time now) {
  const auto number = events_.identify(payload);
  if (!number || *number >= tally_.sent || refused_[*number]) {
    ++tally_.invented;
    return std::nullopt;
  }
  expected_payload_.clear();
  events_.append(*number, expected_payload_);
  if (payload != expected_payload_) {
    ++tally_.altered;
    return std::nullopt;
  }
  if (delivered_[*number]) {
    ++tally_.duplicates;
  } else {
    deliver(*number, now);
  }
  return number;
}

void Ledger::deliver(std::uint64_t number, Time now) {
  delivered_[number] = true;
  ++tally_.delivered;
  if (acknowledged_[number]) --tally_.missing;
  if (number % events_per_sample == 0) delivery_latency_.record(now - sampled_send_times_[number / events_per_sample]);
  if (!first_delivery_) first_delivery_ = now;
  last_delivery_ = now;
}

void Ledger::observe_id(std::uint64_t number, std::string_view id) {
  if (id_hashes_.size() <= number) id_hashes_.resize(tally_.sent);
  const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>{}(id)) | 1;
  std::uint32_t& known_hash = id_hashes_[number];
  if (known_hash == 0 && !id.empty()) known_hash = hash;
  if (known_hash != hash) ++tally_.wrong_ids;
}

std::uint64_t Ledger::torn_requests() const {
  return std::ranges::count_if(in_doubt_, [this](Batch batch) {
    const std::uint64_t delivered = delivered_of(batch);
    return delivered != 0 && delivered != batch.count;
  });
}

std::uint64_t Ledger::delivered_of(Batch batch) const {
  return std::count(delivered_.begin() + batch.first, delivered_.begin() + batch.end(), true);
}

}  // namespace loadgen
