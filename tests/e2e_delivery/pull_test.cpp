#include "common.hpp"

namespace outbox::test {
namespace {

Json claim(const TestAgent& agent, std::string_view body = "") {
  return agent.admin_post("/v1/sinks/default/claim", body).json()["messages"];
}

std::string result(const Json& message, std::string_view rest = R"("outcome":"delivered")") {
  return fmt::format(R"({{"id":{},"lease_token":{},{}}})", message["id"].raw(), message["lease_token"].raw(), rest);
}

Json report(const TestAgent& agent, const std::string& results, const std::string& call = "settle") {
  return agent.admin_post("/v1/sinks/default/" + call, R"({"results":[)" + results + "]}").json();
}

// Returns once the agent has had the chance to take the request up.
Wire start_long_poll(const TestAgent& agent) {
  Wire wire(agent.admin_address);
  wire.send(format_request("POST", "/v1/sinks/default/claim", R"({"wait":"5m","worker":"w1"})",
                           {{"Authorization", "Bearer " + agent.token}}));
  agent.status();
  return wire;
}

TEST(Pull, ALongPollIsWokenByAMessage) {
  AgentProcess agent;
  Wire poll = start_long_poll(agent);
  EXPECT_FALSE(poll.has_input());
  const auto id = agent.post("/ingest/jobs", R"({"n": 1})").id();
  const Json message = poll.read_response().json()["messages"][0];
  EXPECT_EQ(message["id"].text(), id);
  EXPECT_EQ(message["topic"].text(), "jobs");
  EXPECT_EQ(message["attempt"].integer(), 1);
  EXPECT_EQ(message["payload"].raw(), R"({"n": 1})");
  EXPECT_THAT(claim(agent, R"({"wait":"20ms"})").items(), IsEmpty());
}

TEST(Pull, AWorkerThatHasHungUpIsLeasedNothing) {
  AgentProcess agent;
  Wire poll = start_long_poll(agent);
  poll.finish_sending();
  poll.read_response();
  const auto id = agent.post("/ingest", "[1]").id();
  EXPECT_THAT(claim(agent).texts("id"), ElementsAre(id));
}

TEST(Pull, EachMessageIsSettledOnItsOwn) {
  AgentProcess agent("[sinks.default]\ntype = 'pull'\nretry = { initial = '1h' }");
  const auto ids = agent.post_lines("/ingest", json_lines(5)).ids();
  const Json held = claim(agent, R"({"max":4})");
  const std::string results = result(held[0]) + "," + result(held[1], R"("outcome":"failed","error":"busy")") + "," +
                              result(held[2], R"("outcome":"rejected","error":"no such unit")");
  const Json settled = report(agent, results);
  EXPECT_THAT(settled["delivered"].texts(), ElementsAre(ids[0]));
  EXPECT_THAT(settled["retrying"].texts(), ElementsAre(ids[1]));
  EXPECT_THAT(settled["dead"].texts(), ElementsAre(ids[2]));
  EXPECT_THAT(report(agent, results)["stale"].texts(), UnorderedElementsAre(ids[0], ids[1], ids[2]));
  for (const auto* state : {"delivered", "retrying", "dead", "leased", "pending"}) EXPECT_EQ(agent.count(state), 1);
  EXPECT_THAT(dead_letters(agent).texts("error"), ElementsAre("no such unit"));

  EXPECT_EQ(report(agent, result(held[3], R"("outcome":"done")"))["code"].text(), "invalid_request");
  EXPECT_EQ(agent.count("leased"), 1);
}

TEST(Pull, ALeaseExpiresUnlessExtendedAndItsTokenIsThenStale) {
  EmbeddedAgent agent;
  const auto ids = agent.post_lines("/ingest", json_lines(2)).ids();
  const Json first = claim(agent);
  agent.advance(20s);
  EXPECT_THAT(report(agent, result(first[0]), "extend")["extended"].texts(), ElementsAre(ids[0]));
  agent.advance(11s);
  agent.advance(2s);
  const Json second = claim(agent);
  ASSERT_THAT(second.texts("id"), ElementsAre(ids[1]));
  EXPECT_EQ(second[0]["attempt"].integer(), 2);

  EXPECT_THAT(report(agent, result(first[1]), "extend")["stale"].texts(), ElementsAre(ids[1]));
  const Json late = report(agent, result(first[0]) + "," + result(first[1]));
  EXPECT_THAT(late["delivered"].texts(), ElementsAre(ids[0]));
  EXPECT_THAT(late["stale"].texts(), ElementsAre(ids[1]));
  EXPECT_THAT(report(agent, result(second[0]))["delivered"].texts(), ElementsAre(ids[1]));
}

TEST(Pull, ALeaseRunsOnAcrossAKill) {
  AgentProcess agent("[sinks.default]\ntype = 'pull'\nlease = '1h'");
  const auto ids = agent.post_lines("/ingest", json_lines(2), {{"Outbox-Ordering-Key", "pump"}}).ids();
  const Json held = claim(agent);
  agent.kill();
  agent.start();
  EXPECT_THAT(claim(agent).items(), IsEmpty());
  EXPECT_THAT(report(agent, result(held[0]))["delivered"].texts(), ElementsAre(ids[0]));
  EXPECT_THAT(claim(agent).texts("id"), ElementsAre(ids[1]));
}

}  // namespace
}  // namespace outbox::test
