#include <csignal>
#include <random>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "core/units.hpp"
#include "support/agent.hpp"

namespace outbox::test {
namespace {

struct RestartCost {
  std::uint64_t bytes_read, memory, stored_bytes;
};

// Up to the first 202 after a kill.
RestartCost cost_of_restart(std::size_t backlog) {
  AgentProcess agent;
  std::mt19937_64 random(backlog);
  const std::size_t batch = std::min<std::size_t>(backlog, 20'000);
  std::string lines;
  for (std::size_t i = 0; i < batch; ++i) lines += fmt::format("{{\"v\":{}}}\n", random());
  for (std::size_t sent = 0; sent < backlog; sent += batch) EXPECT_EQ(agent.post_lines("/ingest", lines).status, 202);
  agent.kill();
  agent.start();
  EXPECT_EQ(agent.post("/ingest", "[1]").status, 202);
  const RestartCost cost{agent.process->statistic("io", "rchar:"), agent.process->peak_memory(),
                         static_cast<std::uint64_t>(agent.status()["storage"]["used_bytes"].integer())};
  EXPECT_EQ(agent.count("pending"), backlog + 1);
  return cost;
}

TEST(Restart, CostsAboutTheSameWithAThousandAndWithMillionsQueued) {
  // A sanitizer makes filling the store some twenty times slower.
  const RestartCost small = cost_of_restart(1000), large = cost_of_restart(is_sanitized ? 500'000 : 10'000'000);
  // What differs is the write-ahead log, which is bounded, and is read to recover it and to checkpoint it.
  constexpr std::uint64_t allowance = 12 * MiB;
  EXPECT_LT(large.bytes_read, small.bytes_read + allowance);
  if (is_sanitized) return;
  EXPECT_LT(large.memory, small.memory + 8 * MiB);
  EXPECT_GT(large.stored_bytes, 5 * allowance) << "reading the whole store would have passed too";
}

TEST(Restart, KeysOfEveryKindSurviveAKill) {
  AgentProcess agent("topics.keyed.dedupe_key = '/id'");
  const auto post_all = [&] {
    return std::array{agent.post("/ingest", "[1]", {{"Idempotency-Key", "k"}}),
                      agent.post("/ingest/keyed", R"({"id":1})"),
                      agent.post("/ingest", R"({"specversion":"1.0","id":"1","source":"s","type":"t"})",
                                 {{"Content-Type", "application/cloudevents+json"}})};
  };
  const auto before = post_all();
  agent.kill();
  agent.start();
  const auto after = post_all();
  for (std::size_t i = 0; i < after.size(); ++i) {
    EXPECT_EQ(after[i].outcome(), "202 duplicate") << i;
    EXPECT_EQ(after[i].id(), before[i].id());
  }
  EXPECT_EQ(agent.count("pending"), 3);
}

TEST(Restart, AClonedDataDirectoryGivesOutOtherIds) {
  AgentProcess original, clone;
  original.kill();
  clone.kill();
  std::filesystem::remove_all(clone.data_dir);
  std::filesystem::copy(original.data_dir, clone.data_dir);
  original.start();
  clone.start();
  EXPECT_NE(original.post("/ingest", "[1]").id(), clone.post("/ingest", "[1]").id());
}

class Shutdown : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(TermAndInt, Shutdown, testing::Values(SIGTERM, SIGINT));

TEST_P(Shutdown, UnderLoadStoresExactlyWhatWasAcknowledged) {
  AgentProcess agent;
  std::array<std::vector<std::string>, 8> acknowledged;
  std::vector<std::jthread> producers;
  producers.reserve(acknowledged.size());
  for (std::size_t number = 0; number < acknowledged.size(); ++number) {
    producers.emplace_back([&, number] {
      for (Wire wire(agent.ingest_address);;) {
        const auto payload = fmt::format("{}-{}", number, acknowledged[number].size());
        const Response reply = wire.round_trip(format_request("POST", "/ingest", payload));
        if (reply.status != 202) {
          EXPECT_THAT(reply.outcome(), testing::AnyOf("0", "503 shutting_down"));
          return;
        }
        acknowledged[number].push_back(payload);
      }
    });
  }
  EXPECT_TRUE(eventually([&] { return agent.count("pending") > 200; }));
  agent.process->signal(GetParam());
  EXPECT_EQ(agent.process->wait().exit_code, 0);
  producers.clear();
  EXPECT_THAT(agent.log(), testing::HasSubstr(R"("stopped")"));

  agent.start();
  std::multiset<std::string> expected;
  for (const auto& payloads : acknowledged) expected.insert(payloads.begin(), payloads.end());
  const auto stored = agent.take_payloads();
  EXPECT_EQ(std::multiset(stored.begin(), stored.end()), expected);
}

TEST_P(Shutdown, FinishesAnUploadInProgressAndClosesIdleConnections) {
  AgentProcess agent;
  Wire idle(agent.ingest_address), uploading(agent.ingest_address);
  ASSERT_EQ(idle.round_trip(format_request("GET", "/health")).status, 200);
  ASSERT_EQ(uploading.round_trip("POST /ingest HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n").status,
            100);
  agent.process->signal(GetParam());
  EXPECT_TRUE(idle.ends());
  EXPECT_EQ(uploading.round_trip("late").outcome(), "202 queued");
  EXPECT_EQ(agent.process->wait().exit_code, 0);
}

}  // namespace
}  // namespace outbox::test
