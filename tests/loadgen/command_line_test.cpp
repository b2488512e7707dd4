#include "loadgen/command_line.hpp"

#include <gtest/gtest.h>

namespace loadgen {
namespace {

using Arguments = std::vector<const char*>;

// Parsing neither runs the agent nor connects.
constexpr const char* agent = "--agent=/proc/self/exe";
constexpr const char* url = "--url=http://127.0.0.1:1";

std::variant<Options, int> parse(Arguments arguments) {
  arguments.insert(arguments.begin(), "outbox-loadgen");
  return parse_command_line(arguments.size(), arguments.data());
}

Options options_of(const Arguments& arguments) { return std::get<Options>(parse(arguments)); }

TEST(CommandLine, ChecksIdsOnlyWhereTheReceiverSeesThem) {
  EXPECT_TRUE(options_of({"crash", agent}).load.record_ids);
  EXPECT_TRUE(options_of({"crash", agent, "--batch=10", "--format=single"}).load.record_ids);
  EXPECT_FALSE(options_of({"crash", agent, "--batch=10"}).load.record_ids);
  EXPECT_FALSE(options_of({"stress", agent, "--sink=down"}).load.record_ids);
}

TEST(CommandLine, ExpectsDeliveriesFromAUrlOnlyWithAReceiverPort) {
  EXPECT_FALSE(options_of({"stress", url}).sink_up);
  EXPECT_TRUE(options_of({"stress", url, "--receiver-port=2"}).sink_up);
}

TEST(CommandLine, PutsBudgetsInTheUnitsOfTheirFields) {
  const auto budgets = options_of({"stress", agent, "--min-rate=20k", "--max-p99=0.5s"}).budgets;
  ASSERT_EQ(budgets.size(), 2);
  EXPECT_EQ(budgets[0].limit, 20'000);
  EXPECT_EQ(budgets[0].bound, Budget::Bound::at_least);
  EXPECT_EQ(budgets[1].limit, 500);
  EXPECT_EQ(budgets[1].bound, Budget::Bound::at_most);
}

TEST(CommandLine, KeepsTomlLinesAsTheyAre) {
  const Options options = options_of({"outage", agent, "--agent-toml", "[topics.a]", "--agent-toml", "b = [1, 2]"});
  EXPECT_EQ(options.agent.extra_toml, "[topics.a]\nb = [1, 2]\n");
}

TEST(CommandLine, ExitsWithTwoOnWrongUsage) {
  const std::vector<Arguments> mistakes{{},
                                        {"stress"},
                                        {"stress", agent, url},
                                        {"stress", url, "--sink=up"},
                                        {"stress", url, "--shards=2"},
                                        {"crash", url},
                                        {"crash", agent, "--connections=0"},
                                        {"crash", agent, "--size=43"},
                                        {"crash", agent, "--timeout=soon"},
                                        {"crash", agent, "--header=bare"},
                                        {"crash", agent, "--payload=random", "--batch=2"}};
  for (const Arguments& arguments : mistakes) {
    EXPECT_EQ(std::get<int>(parse(arguments)), 2) << testing::PrintToString(arguments);
  }
}

}  // namespace
}  // namespace loadgen
