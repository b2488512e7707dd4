#pragma once

#include <cstdint>
#include <string_view>

namespace outbox {

struct Hash128 {
  bool operator==(const Hash128&) const = default;
  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

// XXH3. Results are stored, so the function is part of the file format.
std::uint64_t hash64(std::string_view bytes, std::uint64_t seed = 0);
Hash128 hash128(std::string_view bytes, std::uint64_t seed);

}  // namespace outbox
