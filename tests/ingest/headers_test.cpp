#include "ingest/fixture.hpp"

namespace outbox::test {
namespace {

TEST(Routes, TheUrlNamesTheTopic) {
  const EmbeddedAgent agent;
  const std::string longest(128, 't');
  const std::vector<std::pair<std::string, std::string>> cases{{"/ingest", "default"},
                                                               {"/ingest/A.b_c-9?x=/y", "A.b_c-9"},
                                                               {"/ingest/a%2Eb", "a.b"},
                                                               {"/ingest/" + longest, longest}};
  for (const auto& [target, topic] : cases)
    EXPECT_EQ(agent.message(agent.post(target, "1").id())["topic"].text(), topic);
  for (const std::string& topic : std::vector<std::string>{"", "a/b", "a%20b", "%FF", "a%00", "%", longest + 't'}) {
    EXPECT_TRUE(refused(agent.post("/ingest/" + topic, "1"), "400 invalid_topic", "1 to 128")) << topic;
  }
}

TEST(Routes, WhatCannotBeServedSaysWhy) {
  const EmbeddedAgent agent("sinks.default = {type = 'pull', topics = ['readings.*']}");
  EXPECT_EQ(agent.post("/ingest/readings.a", "1").status, 202);
  EXPECT_TRUE(refused(agent.post("/ingest/alerts", "1"), "404 no_sink", "alerts"));
  EXPECT_TRUE(refused(agent.post("/ingestion", "1"), "404 not_found", "/ingest"));
  EXPECT_TRUE(refused(agent.get("/v1/status"), "404 not_found", "/ingest"));
  EXPECT_TRUE(refused(agent.get("/ingest"), "405 method_not_allowed", "POST"));
  EXPECT_TRUE(refused(agent.post("/ingest/readings.a", "1", {{"Origin", "null"}}), "403 forbidden", "Origin"));
  EXPECT_EQ(agent.count("pending"), 1);
}

TEST(Routes, HealthAndReadinessAreOk) {
  const EmbeddedAgent agent;
  EXPECT_EQ(agent.get("/ready").outcome(), "200 ok");
  const Response health = agent.get("/health");
  EXPECT_EQ(health.outcome(), "200 ok");
  EXPECT_EQ(health.header("Content-Type"), "application/json");
  EXPECT_TRUE(parse_time(health.json()["timestamp"].text()));
}

TEST(Headers, SetPriorityKeyAndAttributes) {
  const EmbeddedAgent agent("topics.alerts.priority = 5\ntopics.pumps.ordering_key = '/pump/0'");
  const auto stored = [&](std::string_view target, const Headers& headers) {
    return agent.message(agent.post(target, R"({"pump":["p\u00e9"]})", headers).id());
  };
  EXPECT_EQ(stored("/ingest", {})["priority"].integer(), 100);
  EXPECT_EQ(stored("/ingest/alerts", {})["priority"].integer(), 5);
  EXPECT_EQ(stored("/ingest/alerts", {{"OUTBOX-PRIORITY", "255"}})["priority"].integer(), 255);
  EXPECT_EQ(stored("/ingest", {{"Outbox-Priority", "0"}})["priority"].integer(), 0);
  EXPECT_EQ(stored("/ingest/pumps", {})["ordering_key"].text(), "pé");
  const std::string longest(1024, 'k');
  EXPECT_EQ(stored("/ingest/pumps", {{"Outbox-Ordering-Key", longest}})["ordering_key"].text(), longest);
  EXPECT_EQ(
      stored("/ingest", {{"Outbox-Meta-Site", "é"}, {"outbox-meta-tag", "a"}, {"Outbox-Meta-Tag", "b"}})["attributes"]
          .raw(),
      R"({"site":"é","tag":"a, b"})");
}

TEST(Headers, BytesThatAreNotUtf8DoNotBreakTheAdminApi) {
  const EmbeddedAgent agent;
  const Headers latin_1{{"Outbox-Meta-Site", "K\xF6ln"}, {"Outbox-Ordering-Key", "\xF6"}, {"Content-Type", "a/\xF6"}};
  EXPECT_EQ(agent.post("/ingest", "x", latin_1).status, 202);
  EXPECT_THAT(agent.take_payloads(), ElementsAre("x"));
}

TEST(Headers, LimitAMessagesAgeAndAttempts) {
  EmbeddedAgent agent;
  const auto dead_class = [&](const std::string& id) { return agent.message(id)["sinks"]["default"]["class"].text(); };
  const auto once = agent.post("/ingest", "1", {{"Outbox-Max-Attempts", "1"}}).id();
  ASSERT_EQ(agent.admin_post("/v1/sinks/default/claim", "{}").json()["messages"].items().size(), 1);
  const auto seconds = agent.post("/ingest", "2", {{"Outbox-Max-Age", "90"}}).id();
  agent.post("/ingest", "3", {{"Outbox-Max-Age", "2h"}});
  agent.advance(1h);
  EXPECT_THAT(agent.take_payloads(), ElementsAre("3"));
  EXPECT_EQ(dead_class(once), "exhausted");
  EXPECT_EQ(dead_class(seconds), "expired");
}

TEST(Headers, BadValuesAreRefusedByName) {
  const EmbeddedAgent agent;
  const std::string too_long(1025, 'k');
  const Headers cases{{"Outbox-Priority", "256"},  {"Outbox-Priority", "-1"},     {"Outbox-Priority", "high"},
                      {"Outbox-Priority", ""},     {"Outbox-Ordering-Key", ""},   {"Outbox-Ordering-Key", too_long},
                      {"Idempotency-Key", "\"\""}, {"Idempotency-Key", too_long}, {"Outbox-Max-Age", "0"},
                      {"Outbox-Max-Age", "soon"},  {"Outbox-Max-Attempts", "0"},  {"Outbox-Max-Attempts", "1.5"},
                      {"Outbox-Meta-", "nameless"}};
  for (const auto& header : cases) {
    EXPECT_TRUE(refused(agent.post("/ingest", "1", {header}), "400 invalid_header", header.first)) << header.second;
  }
  EXPECT_TRUE(refused(agent.post("/ingest", "1", {{"Idempotency-Key", "a"}, {"Idempotency-Key", "b"}}),
                      "400 invalid_header", "twice"));
  EXPECT_EQ(agent.count("pending"), 0);
}

TEST(Headers, AnOrderedMessageNeedsItsKeyAndMayNotSetAPriority) {
  const EmbeddedAgent agent("topics.pumps.ordering_key = '/pump'");
  EXPECT_EQ(agent.post("/ingest", "1", {{"Outbox-Priority", "1"}, {"Outbox-Ordering-Key", "k"}}).outcome(),
            "400 priority_with_ordering_key");
  EXPECT_EQ(agent.post("/ingest/pumps", R"({"pump":1})", {{"Outbox-Priority", "1"}}).outcome(),
            "400 priority_with_ordering_key");
  EXPECT_TRUE(refused(agent.post("/ingest/pumps", R"({"valve":1})"), "400 missing_key", "/pump"));
  EXPECT_TRUE(
      refused(agent.post("/ingest/pumps", fmt::format(R"({{"pump":"{:k<1025}"}})", "")), "413 too_large", "key"));
}

}  // namespace
}  // namespace outbox::test
