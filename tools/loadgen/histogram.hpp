#pragma once

#include <cstdint>
#include <vector>

#include "loadgen/units.hpp"

namespace loadgen {

/// Counts durations of any length in constant memory, to within 1%.
class Histogram {
 public:
  Histogram();

  void record(Duration duration);

  /// A duration that at least this fraction of the records do not exceed. Rounds up; zero when empty.
  Duration quantile(double fraction) const;

  std::uint64_t count() const { return count_; }
  Duration max() const { return max_; }

 private:
  std::vector<std::uint64_t> buckets_;
  std::uint64_t count_ = 0;
  Duration max_{};
};

}  // namespace loadgen
