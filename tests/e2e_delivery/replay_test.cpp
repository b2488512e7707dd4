#include "e2e_delivery/common.hpp"

namespace outbox::test {
namespace {

const Headers as_event{{"ce-specversion", "1.0"}, {"ce-id", "1"}, {"ce-source", "/pump"}, {"ce-type", "events"}};

// Returns once the sink has delivered them again.
void replay(const TestAgent& agent, std::int64_t expected) {
  const auto before = agent.count("delivered");
  ASSERT_EQ(agent.admin_post("/v1/sinks/default/replay", R"({"since":"1h"})").json()["replayed"].integer(), expected);
  ASSERT_TRUE(reaches(agent, "delivered", before + expected));
}

// Passes each request on twice, as a retry would.
Receiver::Script repeating_to(const TestAgent& next) {
  return [&next](const Received& request) {
    Headers headers = request.headers;
    std::erase_if(headers, [](const auto& header) { return header.first == "Content-Length"; });
    next.post("/ingest", request.body, headers);
    return Reply{next.post("/ingest", request.body, headers).status};
  };
}

TEST(ReplayBetweenAgents, IsNoDuplicateThoughItsRetryIs) {
  for (const auto* format : {"format = 'cloudevents'", "format = 'single'"}) {
    SCOPED_TRACE(format);
    const AgentProcess hub("[topics.keyed]\ndedupe_key = 'content'");
    const Receiver link(repeating_to(hub));
    const AgentProcess edge(http_sink(link.url(), format));
    edge.post("/ingest/plain", "1");
    edge.post("/ingest/keyed", "2");
    edge.post("/ingest", "3", as_event);
    ASSERT_TRUE(reaches(edge, "delivered", 3));
    for (int round = 0; round < 3; ++round) {
      if (round > 0) replay(edge, 3);
      EXPECT_THAT(hub.take_payloads(), UnorderedElementsAre("1", "2", "3"));
    }
  }
}

TEST(ReplayBetweenAgents, AtEitherOfTwoHopsReachesTheEnd) {
  const auto relay_to = [](const TestAgent& next) {
    return http_sink(next.ingest_address.local_url() + "/ingest", "format = 'cloudevents'");
  };
  const AgentProcess end;
  const AgentProcess hub(relay_to(end));
  const AgentProcess edge(relay_to(hub));
  edge.post("/ingest", "1", as_event);
  ASSERT_TRUE(reaches(edge, "delivered", 1));
  replay(edge, 1);
  ASSERT_TRUE(reaches(hub, "delivered", 2));
  replay(hub, 2);
  EXPECT_EQ(end.count("pending"), 4);
}

TEST(ReplayOverHttp, KeepsTheIdAndChangesTheKeys) {
  const Receiver receiver([](const Received& request) { return Reply{request.number == 1 ? 500 : 200}; });
  const AgentProcess agent(http_sink(receiver.url(), fmt::format("signing_secrets = '{}'", std::string(32, 'A'))));
  const auto id = agent.post("/ingest", "1").id();
  ASSERT_TRUE(reaches(agent, "delivered", 1));
  replay(agent, 1);
  replay(agent, 1);

  Texts keys;
  for (const Received& request : receiver.requests()) {
    EXPECT_EQ(request.header("Outbox-Message-Id"), id);
    EXPECT_EQ(request.header("webhook-id"), keys.emplace_back(request.header("Idempotency-Key")));
  }
  ASSERT_EQ(keys.size(), 4);
  EXPECT_THAT(keys, ElementsAre(id, testing::Ne(id), keys[1], testing::Not(testing::AnyOf(id, keys[1]))));
}

}  // namespace
}  // namespace outbox::test
