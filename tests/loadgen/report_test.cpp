#include "loadgen/report.hpp"

#include <gtest/gtest.h>

namespace loadgen {
namespace {

using enum Budget::Bound;

TEST(Report, IsOneJsonLineInTheOrderAdded) {
  Report report;
  report.add("scenario", "stress");
  report.add("sent", 12'000'000);
  report.add("p99_ms", 0.12345);
  EXPECT_EQ(report.to_json(), R"({"scenario":"stress","sent":12000000,"p99_ms":0.123,"ok":true,"problems":[]})");
}

TEST(Report, EscapesWhatPeersSaid) {
  Report report;
  report.add_problem("\"\\\n\xff");
  report.add_problem("more");
  EXPECT_EQ(report.to_json(), R"({"ok":false,"problems":["\"\\\u000a\u00ff","more"]})");
}

TEST(Report, FailsBudgetsThatAreMissedOrUnmeasured) {
  Report report;
  report.add("rate", 100);
  report.enforce({"rate", at_least, 100});
  report.enforce({"rate", at_most, 100});
  report.enforce({"rate", at_least, 101});
  report.enforce({"rate", at_most, 99});
  report.enforce({"lost", at_most, 1});
  const std::vector<std::string> expected{"rate is 100, under its budget of 101", "rate is 100, over its budget of 99",
                                          "lost has a budget, but this run did not measure it"};
  EXPECT_EQ(report.problems(), expected);
}

}  // namespace
}  // namespace loadgen
