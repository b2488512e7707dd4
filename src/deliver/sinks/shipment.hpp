#pragma once

#include <unordered_set>

#include "deliver/driver.hpp"

namespace outbox::deliver {

// How many messages of one ordering key may await their acknowledgement at once. Keys are hashes here.
//
// A key starts with one on each connection: a Kafka broker checks sequence numbers only once it has taken something
// from a producer, so until then it would let a message pass one that it has refused.
class KeyWindows {
 public:
  explicit KeyWindows(std::size_t widest) : widest_(widest) {}

  std::size_t of(std::size_t key) const { return widest_ > 1 && acknowledged_.contains(key) ? widest_ : 1; }
  std::size_t widen(std::size_t key) {
    if (acknowledged_.size() == keys_max) reset();
    if (widest_ > 1) acknowledged_.insert(key);
    return widest_;
  }
  void reset() { acknowledged_.clear(); }

 private:
  static constexpr std::size_t keys_max = 65'536;

  std::size_t widest_;
  std::unordered_set<std::size_t> acknowledged_;
};

// One batch on its way to a broker that answers for each message: which may go next, and what became of each.
class Shipment {
 public:
  static constexpr std::uint32_t none = UINT32_MAX;

  struct Item {
    const Parcel& parcel() const { return shipment->parcels_[place]; }

    Shipment* shipment;
    std::uint32_t place;
    std::uint32_t key = none;
    std::uint32_t next_of_key = none;
    std::uint32_t result = none;
    bool is_in_flight = false;
  };

  Shipment(std::span<const Parcel> parcels, KeyWindows& windows);
  Shipment(const Shipment&) = delete;
  Shipment& operator=(const Shipment&) = delete;

  // Stays the same until it is marked as sent. Null if none may go now.
  Item* next();
  void mark_sent(Item& item);
  // `as_one` if the verdict is on several messages, of this shipment or not, and does not say which was at fault.
  void answer(Item& item, const Verdict& verdict, bool as_one);
  // Gives the verdict to what is in flight, and to the rest too if the sink is unavailable. Nothing more goes.
  void give_up(const Verdict& verdict, bool as_one);

  bool is_finished() { return in_flight_ == 0 && next() == nullptr; }
  Results take_results();

 private:
  struct Key {
    std::size_t hash;
    std::size_t window;
    std::size_t admitted = 0;  // ready or in flight
    std::uint32_t first_waiting = none;
    std::uint32_t last = none;
    bool is_stopped = false;
  };

  void admit(Key& key);
  std::uint32_t result_for(const Verdict& verdict, bool as_one);

  std::span<const Parcel> parcels_;
  KeyWindows& windows_;
  std::vector<Item> items_;
  std::vector<Key> keys_;
  std::vector<std::uint32_t> ready_;
  std::size_t ready_taken_ = 0;
  std::size_t in_flight_ = 0;
  std::size_t delivered_ = 0;
  Results results_{1};  // the first is for the delivered
};

}  // namespace outbox::deliver
