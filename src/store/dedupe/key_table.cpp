#include "store/dedupe/key_table.hpp"

#include <algorithm>
#include <utility>

namespace outbox::store {

void KeyTable::insert(std::uint64_t hash, std::uint64_t serial, SerialRange live) {
  Bucket& bucket = buckets_[hash % buckets_.size()];
  if (bucket.used * 100 >= bucket.slots.size() * 85) bucket.rebuild(live);
  bucket.place({tag_of(hash), static_cast<std::uint32_t>(serial)});
}

void KeyTable::prefetch(std::uint64_t hash) const {
  const Bucket& bucket = bucket_of(hash);
  const auto home = bucket.home(tag_of(hash));
  __builtin_prefetch(&bucket.slots[home]);
  __builtin_prefetch(&bucket.slots[std::min(home + 8, bucket.slots.size() - 1)]);
}

void KeyTable::Bucket::place(Slot slot) {
  auto i = home(slot.tag);
  while (slots[i].tag != 0) i = after(i);
  slots[i] = slot;
  ++used;
}

void KeyTable::Bucket::rebuild(SerialRange live) {
  auto kept = std::move(slots);
  std::erase_if(kept, [&](Slot slot) { return slot.tag == 0 || slot.serial(live) >= live.end; });
  slots = std::vector<Slot>(kept.size() * 8 / 5 + 8);
  used = 0;
  for (const Slot slot : kept) place(slot);
}

}  // namespace outbox::store
