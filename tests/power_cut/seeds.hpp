#pragma once

#include <cstdint>
#include <cstdlib>
#include <random>

namespace outbox::test {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t next() { return engine_(); }
  std::size_t below(std::size_t bound) { return next() % bound; }
  bool one_in(std::size_t odds) { return below(odds) == 0; }

 private:
  std::mt19937_64 engine_;
};

// From now on the store's nonces and jitter follow from `seed`, so that a run repeats call for call.
void seed_entropy(std::uint64_t seed);

inline std::uint64_t setting(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text ? std::stoull(text) : otherwise;
}

}  // namespace outbox::test
