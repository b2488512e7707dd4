#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace outbox::store {

// Dedupe entries are numbered as they are written, and forgotten oldest first.
struct SerialRange {
  std::uint64_t size() const { return end - begin; }
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

// Maps 40 bits of a key's hash to the serials of the entries that may hold it, in 13 bytes a key or less. It can be
// wrong only by suggesting too much, so a rolled-back insert needs no undoing and forgetting needs no erase.
class KeyTable {
 public:
  void insert(std::uint64_t hash, std::uint64_t serial, SerialRange live);
  void prefetch(std::uint64_t hash) const;

  template <class Visit>
  void for_each_candidate(std::uint64_t hash, SerialRange live, Visit visit) const {
    const Bucket& bucket = bucket_of(hash);
    const auto tag = tag_of(hash);
    for (auto i = bucket.home(tag); bucket.slots[i].tag != 0; i = bucket.after(i)) {
      const auto serial = bucket.slots[i].serial(live);
      if (bucket.slots[i].tag == tag && serial < live.end) visit(serial);
    }
  }

 private:
  struct Slot {
    // At or past `live.end` if the entry is forgotten.
    std::uint64_t serial(SerialRange live) const {
      return live.begin + static_cast<std::uint32_t>(low_serial - static_cast<std::uint32_t>(live.begin));
    }
    std::uint32_t tag = 0;  // 0 marks a free slot
    std::uint32_t low_serial = 0;
  };

  // Open addressing. There are many, so that growing one neither stalls a commit nor doubles the memory.
  struct Bucket {
    std::size_t home(std::uint32_t tag) const { return static_cast<std::uint64_t>(tag) * slots.size() >> 32; }
    std::size_t after(std::size_t i) const { return i + 1 == slots.size() ? 0 : i + 1; }
    void place(Slot slot);
    void rebuild(SerialRange live);

    std::vector<Slot> slots = std::vector<Slot>(8);
    std::size_t used = 0;
  };

  static std::uint32_t tag_of(std::uint64_t hash) { return static_cast<std::uint32_t>(hash >> 32) | 1; }
  const Bucket& bucket_of(std::uint64_t hash) const { return buckets_[hash % buckets_.size()]; }

  std::array<Bucket, 512> buckets_;
};

}  // namespace outbox::store
