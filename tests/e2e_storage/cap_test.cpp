#include "filling.hpp"

namespace outbox::test {
namespace {

constexpr std::uint64_t MiB = 1 << 20;
constexpr std::string_view lines = "format = 'ndjson'";

std::string capped_at(int mebibytes) { return fmt::format("[storage]\nmax_size = '{}MiB'\n", mebibytes); }

TEST(Cap, RefusesWithItsCauseAndRecoversUnaided) {
  Receiver receiver({}, {.starts_down = true});
  AgentProcess agent(capped_at(4) + http_sink(receiver.url(), lines));
  Producer producer(agent);
  const Response refusal = producer.fill();
  EXPECT_EQ(refusal.outcome(), "503 database_capacity");
  EXPECT_NE(refusal.header("Retry-After"), "");
  EXPECT_EQ(agent.get("/ready").outcome(), "503 database_capacity");
  EXPECT_EQ(agent.admin_get("/ready").status, 200);
  EXPECT_EQ(agent.status()["storage"]["state"].text(), "urgent_only");
  EXPECT_EQ(agent.metric(R"(outbox_storage_state{state="urgent_only"})"), 1);
  EXPECT_EQ(agent.post("/ingest", producer.acknowledged.emplace_back("[1]"), {{"Outbox-Priority", "0"}}).status, 202);

  receiver.come_up();
  ASSERT_TRUE(drains(agent, producer));
  EXPECT_TRUE(arrived_once_each(receiver, producer));
  EXPECT_TRUE(eventually([&] { return agent.get("/ready").status == 200; }));
  EXPECT_EQ(producer.post().status, 202);
  EXPECT_LE(size_of_store(agent), 4 * MiB);
}

TEST(Cap, HoldsWhileTenTimesAsMuchPassesAndASlowClientPages) {
  const Scratch files;
  AgentProcess agent(capped_at(4) + file_sink(files / "out") + "[sinks.stuck]\ntype = 'pull'\ntopics = ['rare']");
  agent.post_lines("/ingest/rare", json_lines(2000));
  std::string cursor = "0";
  Producer producer(agent);
  for (int round = 0; round < 1600; ++round) {
    ASSERT_EQ(producer.post().outcome(), "202 queued") << round;
    ASSERT_LE(size_of_store(agent), 4 * MiB) << round;
    if (round % 10 != 0) continue;
    cursor = agent.admin_get(fmt::format("/v1/sinks/stuck/messages?limit=10&cursor={}", cursor))
                 .json()["next_cursor"]
                 .text();
    ASSERT_TRUE(reaches(agent, "delivered", std::ssize(producer.acknowledged) + 2000));
  }
  EXPECT_EQ(cursor, "1600");
  EXPECT_EQ(agent.count("pending", "stuck"), 2000);
  EXPECT_GT(agent.metric("outbox_storage_early_evictions_total"), 0);
}

TEST(Cap, HoldsWhenManyRequestsShareACommit) {
  AgentProcess agent(capped_at(4));
  std::vector<std::unique_ptr<Wire>> producers;
  while (producers.size() < 60) producers.push_back(std::make_unique<Wire>(agent.ingest_address));
  std::mt19937 random(1);
  for (int round = 0; round < 4; ++round) {
    std::string payload(50'000, ' ');
    for (const auto& producer : producers) {
      std::ranges::generate(payload, [&] { return static_cast<char>(random()); });
      producer->send(format_request("POST", "/ingest", payload, {{"Content-Type", "application/octet-stream"}}));
    }
    for (const auto& producer : producers) {
      EXPECT_THAT(producer->read_response().body, testing::Not(HasSubstr("send less")));
      ASSERT_LE(size_of_store(agent), 4 * MiB);
    }
    agent.take_payloads();
  }
}

TEST(MaxBacklog, RefusesWithItsOwnCodeOrDrops) {
  AgentProcess agent(R"(
    sinks.strict = { type = "pull", topics = ["strict"], max_backlog = { messages = 10 } }
    sinks.lossy = { type = "pull", topics = ["lossy"], max_backlog = { messages = 2, when_full = "drop_oldest" } })");
  EXPECT_EQ(agent.post_lines("/ingest/strict", json_lines(10)).status, 202);
  EXPECT_EQ(agent.post("/ingest/strict", "[1]").outcome(), "503 queue_capacity");
  EXPECT_EQ(agent.post_lines("/ingest/lossy", "[1]\n[2]\n[3]\n[4]\n[5]").status, 202);
  EXPECT_EQ(agent.count("dropped", "lossy"), 3);
  EXPECT_THAT(agent.take_payloads("lossy"), ElementsAre("[4]", "[5]"));
  EXPECT_THAT(agent.log(), HasSubstr("dropped 3 message(s)"));
}

TEST(Downsample, KeepsAFullStoreAccepting) {
  AgentProcess agent(capped_at(2) + R"(
    [topics.default]
    downsample = { above = 0.5, older_than = "0s", every = "1ms", fields = ["/value"] })");
  Producer producer(agent);
  for (int round = 0; round < 200; ++round) {
    ASSERT_TRUE(eventually([&] { return producer.post().status == 202; }));
  }
  std::int64_t accounted = 0;
  for (const auto& payload : agent.take_payloads()) {
    accounted += payload.starts_with("{\"noise\"") ? 1 : Json(payload)["count"].integer();
  }
  EXPECT_EQ(accounted, 10'000);
  EXPECT_GT(agent.count("summarised"), 5000);
}

TEST(Reconfiguring, ACorrectedUrlKeepsTheBacklog) {
  Receiver receiver([](const Received& request) {
    return Reply{.status = request.first_line.starts_with("POST /right") ? 200 : 404};
  });
  AgentProcess agent(http_sink(receiver.url("/wrong"), lines));
  Producer producer(agent);
  producer.post();
  ASSERT_TRUE(circuit_opens(agent));
  agent.stop();
  agent.start(http_sink(receiver.url("/right"), lines));
  ASSERT_TRUE(drains(agent, producer));
  EXPECT_TRUE(arrived_once_each(receiver, producer));
}

TEST(Reconfiguring, ARenamedSinksBacklogIsOrphanedAndMovable) {
  Receiver receiver({}, {.starts_down = true});
  AgentProcess agent(http_sink(receiver.url(), lines, "old"));
  Producer producer(agent);
  producer.post(3000);
  agent.stop();
  receiver.come_up();
  agent.start(http_sink(receiver.url(), lines, "new"));
  EXPECT_EQ(agent.status()["sinks"]["old"]["state"].text(), "orphaned");
  EXPECT_EQ(agent.admin_post("/v1/sinks/new/discard").outcome(), "409 conflict");
  EXPECT_EQ(agent.admin_post("/v1/sinks/old/move", R"({"to":"typo"})").outcome(), "404 not_found");
  EXPECT_EQ(agent.admin_post("/v1/sinks/old/move", R"({"to":"new"})").body,
            R"({"moved":3000,"dead_moved":0,"left":0})");
  ASSERT_TRUE(drains(agent, producer, "new"));
  EXPECT_TRUE(arrived_once_each(receiver, producer));
  EXPECT_TRUE(agent.status()["sinks"]["old"].is_null());
}

TEST(Reconfiguring, AMaxSizeBelowTheBacklogStartsDrainsAndShrinks) {
  Receiver receiver({}, {.starts_down = true});
  AgentProcess agent(http_sink(receiver.url(), lines));
  Producer producer(agent);
  for (int i = 0; i < 20; ++i) producer.post(1000);
  agent.stop();
  agent.start(capped_at(2) + http_sink(receiver.url(), lines));
  EXPECT_EQ(producer.post().outcome(), "503 database_capacity");
  receiver.come_up();
  ASSERT_TRUE(drains(agent, producer));
  EXPECT_TRUE(arrived_once_each(receiver, producer));
  EXPECT_TRUE(eventually([&] { return size_of_store(agent) <= 2 * MiB; })) << agent.status().raw();
  EXPECT_EQ(producer.post().status, 202);
}

TEST(Maintenance, RunsThroughTheApiAndRefusesBadArguments) {
  AgentProcess agent;
  Producer producer(agent);
  for (int i = 0; i < 10; ++i) producer.post(1000);
  ASSERT_EQ(agent.take_payloads().size(), 10'000U);
  EXPECT_EQ(agent.admin_post("/v1/sinks/default/replay").outcome(), "400 invalid_request");
  EXPECT_EQ(agent.admin_post("/v1/sinks/default/replay", R"({"since":"1h"})").json()["replayed"].integer(), 10'000);
  EXPECT_EQ(agent.admin_post("/v1/purge").json()["purged"].integer(), 0);

  const Json verified = agent.admin_post("/v1/verify").json();
  EXPECT_EQ(verified["ok"].text(), "true");
  EXPECT_EQ(verified["messages"].integer(), 10'000);
  const auto to_copy = fmt::format(R"({{"path":"{}"}})", agent.scratch / "copy.db");
  EXPECT_GT(agent.admin_post("/v1/backup", to_copy).json()["bytes"].integer(), 5'000'000);
  EXPECT_THAT(agent.admin_post("/v1/backup", to_copy).body, HasSubstr("exists"));
  EXPECT_EQ(agent.admin_post("/v1/backup", R"({"path":"copy.db"})").outcome(), "400 invalid_request");

  EXPECT_EQ(agent.take_payloads(), producer.acknowledged);
  EXPECT_EQ(agent.admin_post("/v1/purge", R"({"older_than":"1h"})").json()["purged"].integer(), 0);
  EXPECT_EQ(agent.admin_post("/v1/purge").json()["purged"].integer(), 10'000);
  EXPECT_EQ(agent.admin_post("/v1/maintain", R"({"vacuum":"yes"})").outcome(), "400 invalid_request");
  EXPECT_GT(agent.admin_post("/v1/maintain", R"({"vacuum":true})").json()["freed_bytes"].integer(), 4'000'000);
  EXPECT_EQ(agent.status()["jobs"].raw(), "[]");
}

}  // namespace
}  // namespace outbox::test
