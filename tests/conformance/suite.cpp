#include "conformance/suite.hpp"

#include <map>
#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/agent.hpp"

namespace outbox::test {
namespace {

using Condition = Endpoint::Condition;

// An agent with one sink, and the numbered messages that it has acknowledged.
class Story {
 public:
  explicit Story(const EndpointType& type, Condition at_start = Condition::well, std::string_view timeout = "30s")
      : endpoint(type.make()) {
    if (at_start != Condition::well) endpoint->set(at_start);
    agent.emplace(fmt::format(R"([sinks.default]
      {}
      concurrency = 4
      batch = {{ max_messages = 50 }}
      timeout = "{}"
      retry = {{ initial = "20ms", max = "200ms" }}
      breaker = {{ cooldown = "50ms" }})",
                              endpoint->sink_toml(), timeout),
                  Launch{.environment = endpoint->environment()});
    endpoint->meet(agent->data_dir);
  }

  void post(int count, const std::string& key = "") {
    std::string lines;
    for (int i = 0; i < count; ++i) lines += fmt::format("{{\"n\":{},\"key\":\"{}\"}}\n", posted++, key);
    const Headers headers = key.empty() ? Headers{} : Headers{{"Outbox-Ordering-Key", key}};
    ASSERT_EQ(agent->post_lines("/ingest/conformance", lines, headers).outcome(), "202 queued");
  }

  bool delivers(std::int64_t count) const {
    return eventually([&] { return agent->count("delivered") >= count; });
  }
  bool reports_failure() const {
    return eventually([&] { return !agent->status()["sinks"]["default"]["last_error"].is_null(); });
  }

  std::set<std::int64_t> arrived() const {
    std::set<std::int64_t> numbers;
    for (const auto& payload : endpoint->payloads()) numbers.insert(Json(payload)["n"].integer());
    return numbers;
  }

  void expect_all_to_arrive(std::int64_t dead = 0) const {
    ASSERT_TRUE(delivers(posted)) << agent->status().raw();
    EXPECT_TRUE(eventually([&] { return std::ssize(arrived()) >= posted; }));
    EXPECT_THAT(arrived(), testing::AllOf(testing::SizeIs(posted), testing::Each(testing::Lt(posted))));
    EXPECT_EQ(agent->count("delivered"), posted);
    EXPECT_EQ(agent->count("dead"), dead);
  }

  std::unique_ptr<Endpoint> endpoint;
  std::optional<AgentProcess> agent;
  std::int64_t posted = 0;
};

}  // namespace

TEST_P(Conformance, WaitsForADestinationThatIsDownAtStart) {
  Story story(GetParam(), Condition::down, "1s");
  story.post(120);
  ASSERT_TRUE(story.reports_failure());
  EXPECT_EQ(story.agent->count("delivered"), 0);
  story.endpoint->set(Condition::well);
  story.expect_all_to_arrive();
}

TEST_P(Conformance, CarriesOnAfterTheDestinationStopsMidStream) {
  Story story(GetParam(), Condition::well, "1s");
  story.post(400);
  ASSERT_TRUE(story.delivers(1));
  story.endpoint->set(Condition::down);
  story.post(400);
  ASSERT_TRUE(story.reports_failure());
  story.endpoint->set(Condition::well);
  story.expect_all_to_arrive();
}

TEST_P(Conformance, SettlesNothingWithoutAnAcknowledgementAndResendsAfterAKill) {
  Story story(GetParam());
  if (!story.endpoint->can_be(Condition::mute)) GTEST_SKIP() << "this destination has no acknowledgement to withhold";
  story.post(1);
  ASSERT_TRUE(story.delivers(1));
  story.endpoint->set(Condition::mute);
  story.post(120);
  ASSERT_TRUE(eventually([&] { return story.agent->count("leased") > 0; }));
  EXPECT_EQ(story.agent->count("delivered"), 1);
  story.agent->kill();
  story.endpoint->set(Condition::well);
  story.agent->start();
  story.expect_all_to_arrive();
}

TEST_P(Conformance, GivesUpOnAHungPeerAndKeepsAccepting) {
  Story story(GetParam(), Condition::well, "1s");
  if (!story.endpoint->can_be(Condition::hung)) GTEST_SKIP() << "this destination has no connection to hang";
  story.post(1);
  ASSERT_TRUE(story.delivers(1));
  story.endpoint->set(Condition::hung);
  story.post(60);
  ASSERT_TRUE(story.reports_failure());
  story.post(60);
  EXPECT_EQ(story.agent->count("delivered"), 1);
  story.endpoint->set(Condition::well);
  story.expect_all_to_arrive();
}

TEST_P(Conformance, AnOversizedMessageDiesAlone) {
  Story story(GetParam());
  const auto size = story.endpoint->oversize();
  if (size == 0) GTEST_SKIP() << "this destination has no size limit";
  story.agent->admin_post("/v1/sinks/default/pause");
  story.post(30);
  const auto large =
      story.agent->post("/ingest/conformance", fmt::format(R"({{"n":-1,"filler":"{}"}})", std::string(size, 'x')));
  story.post(30);
  story.agent->admin_post("/v1/sinks/default/resume");
  ASSERT_TRUE(eventually([&] { return story.agent->count("dead") == 1; })) << story.agent->status().raw();
  story.expect_all_to_arrive(1);
  EXPECT_EQ(story.agent->message(large.id())["sinks"]["default"]["class"].text(), "rejected");
}

TEST_P(Conformance, KeepsEachKeysOrderThroughAnOutageAndAKill) {
  Story story(GetParam(), Condition::well, "1s");
  const auto post_rounds = [&] {
    for (int round = 0; round < 4; ++round) {
      for (const auto* key : {"a", "b", "c", "d", "e"}) story.post(7, key);
    }
  };
  post_rounds();
  story.endpoint->set(Condition::down);
  post_rounds();
  ASSERT_TRUE(story.reports_failure());
  story.endpoint->set(Condition::well);
  post_rounds();
  story.agent->kill();
  story.agent->start();
  story.expect_all_to_arrive();

  std::set<std::int64_t> seen;
  std::map<std::string, std::int64_t> last;
  for (const auto& payload : story.endpoint->payloads()) {
    const Json message(payload);
    const auto number = message["n"].integer();
    if (!seen.insert(number).second) continue;
    EXPECT_GE(number, std::exchange(last[message["key"].text()], number)) << payload;
  }
}

TEST_P(Conformance, TheProbeTellsWhetherTheDestinationIsThere) {
  Story story(GetParam(), Condition::well, "1s");
  if (!story.endpoint->has_probe()) GTEST_SKIP() << "this sink has no connection to probe";
  const auto probe = [&] {
    return run_outboxd({{"check", "--probe", "--config", story.agent->config_file}, "", story.endpoint->environment()});
  };
  EXPECT_EQ(probe().exit_code, 0);
  EXPECT_THAT(story.endpoint->payloads(), testing::IsEmpty());
  story.endpoint->set(Condition::down);
  const Finished failed = probe();
  EXPECT_EQ(failed.exit_code, 1);
  EXPECT_THAT(failed.out, testing::HasSubstr("FAILED"));
}

}  // namespace outbox::test
