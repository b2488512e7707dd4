#include "loadgen/histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace loadgen {
namespace {

// A bucket keeps the leading one of a value and the seven bits after it, like a small floating-point number.
constexpr std::uint64_t buckets_per_doubling = 128;

std::size_t bucket_of(std::uint64_t ticks) {
  const auto dropped_bits = std::bit_width(ticks / (2 * buckets_per_doubling));
  return dropped_bits * buckets_per_doubling + (ticks >> dropped_bits);
}

Duration upper_edge(std::size_t bucket) {
  const std::size_t dropped_bits = std::max<std::size_t>(bucket / buckets_per_doubling, 1) - 1;
  const std::uint64_t kept_bits = bucket - dropped_bits * buckets_per_doubling;
  return Duration(((kept_bits + 1) << dropped_bits) - 1);
}

}  // namespace

Histogram::Histogram() : buckets_(bucket_of(Duration::max().count()) + 1) {}

void Histogram::record(Duration duration) {
  duration = std::max(duration, Duration::zero());
  ++buckets_[bucket_of(duration.count())];
  ++count_;
  max_ = std::max(max_, duration);
}

Duration Histogram::quantile(double fraction) const {
  const auto rank = std::max<std::uint64_t>(1, std::ceil(fraction * static_cast<double>(count_)));
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    seen += buckets_[bucket];
    if (seen >= rank) return std::min(upper_edge(bucket), max_);
  }
  return max_;
}

}  // namespace loadgen
