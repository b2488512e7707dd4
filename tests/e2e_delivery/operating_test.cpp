#include "common.hpp"

namespace outbox::test {
namespace {

// Five rejected readings and an exhausted alert, with a receiver that now takes everything.
class DeadLetters : public testing::Test {
 protected:
  void SetUp() override {
    readings = agent.post_lines("/ingest/readings", json_lines(5)).ids();
    alert = agent.post("/ingest/alerts", "[1]", {{"Outbox-Max-Attempts", "2"}}).id();
    ASSERT_TRUE(reaches(agent, "dead", 6));
    receiver.set_script(answering(200));
  }
  Json change(const std::string& action, const std::string& body) const {
    return agent.admin_post("/v1/sinks/default/dead/" + action, body).json();
  }

  Receiver receiver{[](const Received& request) { return Reply{request.body == "[1]" ? 500 : 422, {}, "no good"}; }};
  AgentProcess agent{http_sink(receiver.url())};
  Texts readings;
  std::string alert;
};

TEST_F(DeadLetters, AreListedWithFiltersAndInPages) {
  const Json exhausted = dead_letters(agent, "class=exhausted");
  ASSERT_THAT(exhausted.texts("id"), ElementsAre(alert));
  EXPECT_EQ(exhausted[0]["error"].text(), "HTTP 500: no good");
  EXPECT_EQ(exhausted[0]["attempts"].integer(), 2);
  EXPECT_EQ(exhausted[0]["payload"].raw(), "[1]");
  EXPECT_EQ(dead_letters(agent, "since=1h").items().size(), 6U);
  EXPECT_THAT(dead_letters(agent, "since=2200-01-01").items(), IsEmpty());

  Texts paged;
  for (Json cursor(R"("")"); !cursor.is_null();) {
    const Json page = agent.admin_get("/v1/sinks/default/dead?topic=readings&limit=2&cursor=" + cursor.text()).json();
    EXPECT_LE(page["messages"].items().size(), 2U);
    std::ranges::copy(page["messages"].texts("id"), back_inserter(paged));
    cursor = page["next_cursor"];
  }
  EXPECT_EQ(paged, readings);
  EXPECT_EQ(agent.admin_get("/v1/sinks/default/dead?limit=0").outcome(), "400 invalid_request");
  EXPECT_EQ(agent.admin_get("/v1/sinks/nowhere/dead").outcome(), "404 not_found");
}

TEST_F(DeadLetters, AreRequeuedByIdByFilterOrAll) {
  EXPECT_EQ(change("requeue", "{}")["code"].text(), "invalid_request");
  const Json one = change("requeue", fmt::format(R"({{"ids":["{}","junk"]}})", readings[1]));
  EXPECT_EQ(one["requeued"].integer(), 1);
  EXPECT_THAT(one["missing"].texts(), ElementsAre("junk"));
  ASSERT_TRUE(reaches(agent, "delivered", 1));
  EXPECT_EQ(receiver.requests().back().header("Outbox-Message-Id"), readings[1]);
  EXPECT_EQ(change("requeue", R"({"class":"exhausted"})")["requeued"].integer(), 1);
  EXPECT_EQ(change("requeue", R"({"all":true})")["requeued"].integer(), 4);
  EXPECT_TRUE(reaches(agent, "delivered", 6));
}

TEST_F(DeadLetters, AreDeletedOnlyByExactId) {
  EXPECT_EQ(change("delete", R"({"all":true})")["code"].text(), "invalid_request");
  const auto body = fmt::format(R"({{"ids":["{}"]}})", alert);
  EXPECT_EQ(change("delete", body)["deleted"].integer(), 1);
  EXPECT_THAT(change("delete", body)["missing"].texts(), ElementsAre(alert));
  EXPECT_EQ(agent.message(alert)["code"].text(), "not_found");
  EXPECT_EQ(change("requeue?class=expired", R"({"all":true})")["code"].text(), "invalid_request");
  EXPECT_EQ(dead_letters(agent).texts("id"), readings);
}

TEST_F(DeadLetters, CanBeHandledFromTheCommandLine) {
  const auto listed = agent.command({"dead", "list", "default", "--class", "rejected", "--limit", "2"}).out;
  EXPECT_THAT(listed, AllOf(HasSubstr(readings[1]), HasSubstr("HTTP 422: no good"), Not(HasSubstr(readings[2]))));
  const auto cursor = lines_of(listed.substr(listed.rfind(' ') + 1)).at(0);
  const Json rest(agent.command({"dead", "list", "default", "--topic", "readings", "--cursor", cursor, "--json"}).out);
  EXPECT_THAT(rest["messages"].texts("id"), ElementsAre(readings[2], readings[3], readings[4]));
  const Texts exported = lines_of(agent.command({"dead", "export", "default"}).out);
  ASSERT_EQ(exported.size(), 6U);
  EXPECT_EQ(Json(exported.back())["payload"].raw(), "[1]");
  EXPECT_THAT(agent.command({"show", alert}).out, AllOf(HasSubstr("exhausted"), HasSubstr("HTTP 500")));

  EXPECT_EQ(agent.command({"dead", "requeue", "default"}).exit_code, 2);
  EXPECT_EQ(agent.command({"dead", "delete", "default", readings[0]}).out, "1 deleted\n");
  EXPECT_EQ(agent.command({"dead", "delete", "default", readings[0]}).exit_code, 1);
  EXPECT_EQ(agent.command({"dead", "requeue", "default", readings[1]}).out, "1 requeued\n");
  EXPECT_EQ(agent.command({"dead", "requeue", "default", "--topic", "alerts"}).out, "1 requeued\n");
  EXPECT_EQ(agent.command({"dead", "requeue", "default", "--all"}).out, "3 requeued\n");
  EXPECT_TRUE(reaches(agent, "delivered", 5));
}

TEST_F(DeadLetters, ShowInTheMetricsBesideTheRest) {
  agent.post("/ingest", "[2]");
  ASSERT_TRUE(reaches(agent, "delivered", 1));
  agent.command({"pause", "default"});
  agent.post_lines("/ingest", "[3]\n[44]\n");
  const auto of_sink = [&](std::string_view name) {
    return agent.metric(fmt::format(R"(outbox_sink_{}{{sink="default"}})", name));
  };
  const std::map<std::string, double> expected{
      {"pending_messages", 2}, {"pending_bytes", 7}, {"leased_messages", 0}, {"dead_messages", 6},
      {"delivered_total", 1},  {"retries_total", 1}, {"paused", 1},          {"delivery_latency_seconds_count", 1},
      {"backoff_seconds", 0}};
  for (const auto& [name, value] : expected) EXPECT_EQ(of_sink(name), value) << name;
  EXPECT_GT(of_sink("oldest_age_seconds"), 0);
  EXPECT_EQ(agent.metric("outbox_ingest_messages_total"), 9);
  EXPECT_EQ(agent.metric("outbox_commit_messages_sum"), 9);
  EXPECT_GE(agent.metric("outbox_commit_duration_seconds_count"), 4);
  EXPECT_EQ(agent.metric("outbox_storage_used_bytes"), agent.status()["storage"]["used_bytes"].number());
}

TEST(Pause, HoldsMessagesAcrossAKillUntilResume) {
  Receiver receiver;
  AgentProcess agent(http_sink(receiver.url()));
  EXPECT_EQ(agent.command({"pause", "default"}).out, "default: paused\n");
  const auto id = agent.post("/ingest", "[1]").id();
  agent.kill();
  agent.start();
  EXPECT_EQ(agent.message(id)["sinks"]["default"]["waiting_for"].text(), "paused");
  EXPECT_THAT(agent.command({"list", "default"}).out, AllOf(HasSubstr(id), HasSubstr("paused")));
  EXPECT_EQ(receiver.request_count(), 0U);
  EXPECT_EQ(agent.command({"resume", "default"}).exit_code, 0);
  EXPECT_TRUE(reaches(agent, "delivered", 1));
  EXPECT_EQ(agent.command({"pause", "nowhere"}).exit_code, 1);
}

TEST(RetryNow, EndsABackoffThatTheListExplains) {
  Receiver receiver([](const Received& request) { return Reply{request.number == 0 ? 500 : 200}; });
  AgentProcess agent(fmt::format("[sinks.default]\ntype = 'http'\nurl = '{}'\nretry.initial = '1h'", receiver.url()));
  const auto ids = agent.post_lines("/ingest", json_lines(2), {{"Outbox-Ordering-Key", "pump"}}).ids();
  ASSERT_TRUE(reaches(agent, "retrying", 1));
  const auto waiting = [&](const std::string& query) {
    return agent.admin_get("/v1/sinks/default/messages?" + query).json()["messages"];
  };
  EXPECT_THAT(waiting("").texts("waiting_for"), ElementsAre("backoff", "ordering_key"));
  EXPECT_THAT(waiting("state=retrying").texts("id"), ElementsAre(ids[0]));
  EXPECT_THAT(waiting("topic=other").items(), IsEmpty());
  EXPECT_EQ(agent.command({"retry-now", "default"}).exit_code, 0);
  EXPECT_TRUE(reaches(agent, "delivered", 2));
}

}  // namespace
}  // namespace outbox::test
