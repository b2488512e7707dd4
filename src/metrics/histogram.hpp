#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace outbox {

inline constexpr std::array commit_seconds_bounds{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01,
                                                  0.025,  0.05,    0.1,    0.25,  1.0,    5.0};
inline constexpr std::array commit_messages_bounds{1.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0, 16384.0, 65536.0};
inline constexpr std::array delivery_seconds_bounds{0.001, 0.0025, 0.005, 0.01,  0.025, 0.05,   0.1,     0.25,
                                                    1.0,   5.0,    30.0,  120.0, 600.0, 3600.0, 21600.0, 86400.0};

// Owned by one thread, so it needs no lock; a scrape asks that thread for a copy.
struct Histogram {
  explicit Histogram(std::span<const double> upper_bounds) : bounds(upper_bounds), counts(upper_bounds.size() + 1) {}

  void observe(double value) {
    ++counts[std::ranges::lower_bound(bounds, value) - bounds.begin()];
    sum += value;
  }

  std::span<const double> bounds;
  std::vector<std::uint64_t> counts;  // the last is for values above every bound
  double sum = 0;
};

}  // namespace outbox
