#include "power_cut/seeds.hpp"

#include <algorithm>
#include <mutex>

namespace outbox::test {
namespace {

std::mutex mutex;
Dice entropy(0);

}  // namespace

void seed_entropy(std::uint64_t seed) {
  const std::lock_guard lock(mutex);
  entropy = Dice(~seed);
}

// The linker sends the product's calls of getentropy here.
extern "C" int __wrap_getentropy(void* bytes, std::size_t size) {
  const std::lock_guard lock(mutex);
  std::generate_n(static_cast<char*>(bytes), size, [] { return static_cast<char>(entropy.next()); });
  return 0;
}

}  // namespace outbox::test
