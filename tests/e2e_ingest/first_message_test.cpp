#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/agent.hpp"
#include "support/receiver.hpp"

namespace outbox::test {
namespace {

using testing::ElementsAre;

TEST(FirstMessage, ReachesTheUrlGivenByFlag) {
  const Receiver receiver;
  const AgentProcess agent("", {.arguments = {"--to", receiver.url("/hook")}});
  const Response reply = agent.post("/ingest", R"({"hello":1})");
  ASSERT_EQ(reply.outcome(), "202 queued");
  ASSERT_TRUE(eventually([&] { return agent.count("delivered") == 1; }));
  EXPECT_THAT(receiver.accepted_bodies(), ElementsAre(R"({"hello":1})"));
  EXPECT_EQ(receiver.requests()[0].first_line, "POST /hook HTTP/1.1");
  EXPECT_EQ(receiver.requests()[0].header("Outbox-Message-Id"), reply.id());
}

TEST(FirstMessage, WaitsThroughAKillUntilThereIsASink) {
  AgentProcess agent;
  ASSERT_EQ(agent.post("/ingest", "[1]").outcome(), "202 queued");
  agent.kill();
  Receiver receiver({}, {.starts_down = true, .tls = true});
  agent.start(
      fmt::format("[sinks.default]\ntype = 'http'\nurl = '{}'\ntls.ca = '{}'\nretry.max = '10ms'\n"
                  "breaker.cooldown = '10ms'",
                  receiver.url(), receiver.certificate_file()));
  ASSERT_TRUE(eventually([&] { return agent.count("failures_in_a_row") > 0; }));
  receiver.come_up();
  ASSERT_TRUE(eventually([&] { return agent.count("delivered") == 1; })) << agent.status().raw();
  EXPECT_THAT(receiver.accepted_bodies(), ElementsAre("[1]"));
}

TEST(FirstMessage, WaitsForAWorkerWhenNoSinkIsConfigured) {
  EmbeddedAgent agent;
  ASSERT_EQ(agent.post("/ingest", "[1]").outcome(), "202 queued");
  agent.advance(24h * 365);
  agent.start();
  EXPECT_THAT(agent.take_payloads(), ElementsAre("[1]"));
}

}  // namespace
}  // namespace outbox::test
