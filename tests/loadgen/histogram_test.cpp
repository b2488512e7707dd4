#include "loadgen/histogram.hpp"

#include <gtest/gtest.h>

namespace loadgen {
namespace {

using namespace std::chrono_literals;

TEST(Histogram, IsZeroWhenEmpty) { EXPECT_EQ(Histogram().quantile(0.99), 0ns); }

TEST(Histogram, RoundsUpByLessThanOnePercentAtEveryScale) {
  for (Duration value = 1ns; value < 1000h; value += value / 7 + 1ns) {
    Histogram histogram;
    histogram.record(value);
    histogram.record(Duration::max());
    ASSERT_GE(histogram.quantile(0.5), value);
    ASSERT_LE(histogram.quantile(0.5), value + value / 100);
  }
}

TEST(Histogram, ShowsAnOutlierOnlyAboveItsRank) {
  Histogram histogram;
  for (int count = 0; count < 99; ++count) histogram.record(100ns);
  histogram.record(1s);
  EXPECT_EQ(histogram.count(), 100);
  EXPECT_EQ(histogram.quantile(0.99), 100ns);
  EXPECT_EQ(histogram.quantile(0.991), 1s);
  EXPECT_EQ(histogram.max(), 1s);
}

TEST(Histogram, CountsNegativeDurationsAsZero) {
  Histogram histogram;
  histogram.record(-5ms);
  EXPECT_EQ(histogram.quantile(1), 0ns);
}

}  // namespace
}  // namespace loadgen
