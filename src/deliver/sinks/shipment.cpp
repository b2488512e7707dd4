#include "deliver/sinks/shipment.hpp"

#include <algorithm>
#include <unordered_map>

namespace outbox::deliver {
namespace {

constexpr std::uint32_t delivered = 0;

// Two keys with one hash are kept in order together, which does no harm.
std::size_t key_hash(const Parcel& parcel) {
  const std::hash<std::string_view> hash;
  return 31 * hash(parcel.envelope.topic) + hash(parcel.ordering_key);
}

}  // namespace

Shipment::Shipment(std::span<const Parcel> parcels, KeyWindows& windows) : parcels_(parcels), windows_(windows) {
  items_.reserve(parcels.size());
  ready_.reserve(parcels.size());
  std::unordered_map<std::size_t, std::uint32_t> key_numbers;
  for (std::uint32_t place = 0; place < parcels.size(); ++place) {
    items_.push_back({this, place});
    if (parcels[place].ordering_key.empty()) {
      ready_.push_back(place);
      continue;
    }
    const auto [entry, is_new] = key_numbers.try_emplace(key_hash(parcels[place]), keys_.size());
    if (is_new) keys_.push_back({entry->first, windows.of(entry->first)});
    items_.back().key = entry->second;
    Key& key = keys_[entry->second];
    (key.first_waiting == none ? key.first_waiting : items_[key.last].next_of_key) = place;
    key.last = place;
    admit(key);
  }
}

void Shipment::admit(Key& key) {
  for (; key.first_waiting != none && key.admitted < key.window; ++key.admitted) {
    ready_.push_back(key.first_waiting);
    key.first_waiting = items_[key.first_waiting].next_of_key;
  }
}

Shipment::Item* Shipment::next() {
  for (; ready_taken_ < ready_.size(); ++ready_taken_) {
    Item& item = items_[ready_[ready_taken_]];
    if (item.key == none || !keys_[item.key].is_stopped) return &item;
  }
  return nullptr;
}

void Shipment::mark_sent(Item& item) {
  item.is_in_flight = true;
  ++ready_taken_;
  ++in_flight_;
}

void Shipment::answer(Item& item, const Verdict& verdict, bool as_one) {
  item.is_in_flight = false;
  --in_flight_;
  item.result = result_for(verdict, as_one);
  if (item.result == delivered) ++delivered_;
  if (item.key == none) return;
  Key& key = keys_[item.key];
  --key.admitted;
  key.is_stopped = key.is_stopped || item.result != delivered;
  if (key.is_stopped) return;
  if (key.window == 1) key.window = windows_.widen(key.hash);
  admit(key);
}

void Shipment::give_up(const Verdict& verdict, bool as_one) {
  const auto result = result_for(verdict, as_one);
  for (Item& item : items_) {
    if (item.result == none && (item.is_in_flight || verdict.outcome == Outcome::unavailable)) item.result = result;
  }
  in_flight_ = 0;
  ready_taken_ = ready_.size();
}

std::uint32_t Shipment::result_for(const Verdict& verdict, bool as_one) {
  if (verdict.outcome == Outcome::delivered) return delivered;
  if (verdict.outcome == Outcome::released) return none;
  // Only a rejection is worth pinning on one message: after any other setback they should come back as a batch.
  as_one = as_one || verdict.outcome != Outcome::rejected;
  const auto same = std::ranges::find_if(
      results_, [&](const Result& result) { return result.as_one == as_one && result.verdict == verdict; });
  if (same != results_.end()) return same - results_.begin();
  results_.push_back({verdict, {}, as_one});
  return results_.size() - 1;
}

Results Shipment::take_results() {
  if (delivered_ == items_.size()) return for_all({});
  // What follows a key's first setback shares it or is handed back, even if the broker took it.
  std::vector<std::uint32_t> result_of_key(keys_.size(), delivered);
  for (const Item& item : items_) {
    if (item.key != none) {
      std::uint32_t& earlier = result_of_key[item.key];
      if (earlier == delivered) {
        earlier = item.result;
      } else if (item.result != earlier || earlier == none || !results_[earlier].as_one) {
        continue;
      }
    }
    if (item.result != none) results_[item.result].parcels.push_back(item.place);
  }
  // Alone here, a message would die for a fault that may be that of another shipment's.
  std::erase_if(results_, [](const Result& result) {
    const bool may_be_innocent = result.as_one && result.verdict.outcome == Outcome::rejected;
    return result.parcels.size() < (may_be_innocent ? 2U : 1U);
  });
  return std::move(results_);
}

}  // namespace outbox::deliver
