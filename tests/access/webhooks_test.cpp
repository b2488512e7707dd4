#include "access/common.hpp"

// The signatures themselves are tried against the providers' libraries, in providers.test.js.
namespace outbox::test {
namespace {

// The example in GitHub's documentation.
const std::string hello = "Hello, World!";
const std::string verified = R"(verify = { scheme = 'github', secrets = ["It's a Secret to Everybody"] })";

Headers signed_hello(Headers more = {}) {
  more.emplace_back("Content-Type", "text/plain");
  more.emplace_back("X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17");
  return more;
}

Headers as_event(const std::string& type) {
  return {{"ce-specversion", "1.0"}, {"ce-id", "1"}, {"ce-source", "s"}, {"ce-type", type}};
}

TEST(Verify, ASignatureStandsInForATokenOnItsOwnTopicAlone) {
  const AgentProcess agent("ingest.tokens = ['t']\n[topics.default]\n" + verified);
  EXPECT_EQ(agent.post("/ingest/default", hello, signed_hello()).status, 202);
  EXPECT_EQ(agent.post("/ingest/default", reading, bearer("t")).status, 202);
  EXPECT_EQ(agent.post("/ingest/other", hello, signed_hello()).status, 401);
  EXPECT_EQ(agent.message(agent.post("/ingest", hello, signed_hello(as_event("other"))).id())["topic"].text(),
            "default");
}

TEST(Verify, AListenerWithoutTokensStillDemandsTheSignature) {
  const AgentProcess agent("[topics.hooks]\n" + verified);
  EXPECT_EQ(agent.post("/ingest/other", reading).status, 202);
  EXPECT_TRUE(
      refused(agent.post("/ingest/%68ooks", reading, bearer("any")), "401 unauthorized", "x-hub-signature-256"));
  EXPECT_TRUE(refused(agent.post("/ingest", reading, as_event("hooks")), "401 unauthorized", "signed webhooks"));
  EXPECT_EQ(agent.post("/ingest/hooks", reading, {{"Origin", "null"}}).status, 403);
  EXPECT_EQ(Wire(agent.ingest_address).round_trip("POST /ingest/hooks HTTP/1.1\r\nContent-Length: 99\r\n\r\n").status,
            401);
  EXPECT_EQ(agent.count("pending"), 1);
}

TEST(Verify, ABodyThatStraddlesAReloadIsNotLetInUnchecked) {
  const AgentProcess agent("ingest.tokens = ['t']\n[topics.default]\n" + verified);
  const auto request = post_of("forged", signed_hello({{"Expect", "100-continue"}}));
  Wire wire(agent.ingest_address);
  ASSERT_EQ(wire.round_trip(request.substr(0, request.find("forged"))).status, 100);
  ASSERT_EQ(reload(agent, "ingest.tokens = ['t']").status, 200);
  EXPECT_EQ(wire.round_trip("forged").status, 401);
}

TEST(Verify, UnverifiedBodiesLeaveRoomForSendersWithTokens) {
  const AgentProcess agent("ingest.tokens = ['t']\n[topics.default]\n" + verified);
  const auto request = post_of(std::string(32 * MiB, 'x'), signed_hello());
  std::vector<Wire> unfinished;
  while (unfinished.size() < 5)
    unfinished.emplace_back(agent.ingest_address).send(std::string_view(request).substr(0, request.size() - 1));
  ASSERT_TRUE(eventually([&] { return std::ranges::any_of(unfinished, &Wire::has_input); }));
  EXPECT_EQ(std::ranges::find_if(unfinished, &Wire::has_input)->read_response().outcome(), "503 overloaded");
  EXPECT_EQ(agent.post("/ingest", std::string(MiB, '1'), bearer("t")).status, 202);
}

TEST(Verify, BadSettingsAreNamed) {
  for (const auto& [keys, words] : std::map<std::string, std::string>{
           {"verify = { secrets = ['s'] }", "scheme: is required"},
           {"verify = { scheme = 'github' }", "secrets: is required"},
           {"verify = { scheme = 'github', secrets = [''] }", "no empty one"},
           {"verify = { scheme = 'github', secrets = ['s'], tolerance = '1m' }", "signs no time"},
           {"keep_headers = ['X Y']", "not a header name"},
           {"keep_headers = ['Authorization']", "holds credentials"}}) {
    EXPECT_THAT(check("[topics.t]\n" + keys).err, HasSubstr(words));
  }
}

TEST(KeepHeaders, AreSentOnButNeverInPlaceOfTheAgentsOwn) {
  const Receiver receiver;
  const Headers given{{"X-GitHub-Event", "push"},    {"X-Twice", "a"},         {"x-twice", "b"},
                      {"X-Other", "dropped"},        {"X-Set", "theirs"},      {"Outbox-Topic", "theirs"},
                      {"Idempotency-Key", "theirs"}, {"Upgrade", "theirs"},    {"Proxy-Connection", "theirs"},
                      {"User-Agent", "theirs"},      {"ce-subject", "theirs"}, {"Webhook-Id", "theirs"}};
  std::string names = "'Host', 'Content-Length', 'X-Absent'";
  for (const auto& [name, value] : given) names += value == "dropped" ? "" : ", '" + name + "'";
  const AgentProcess agent(
      http_sink(receiver.url(), fmt::format("headers.X-Set = 'ours'\nsigning_secrets = '{}'", std::string(32, 'A'))) +
      "[topics.hooks]\nkeep_headers = [" + names + "]");
  agent.post("/ingest/hooks", reading, given);
  ASSERT_TRUE(reaches(agent, "delivered", 1));

  const Received request = receiver.requests().front();
  EXPECT_EQ(request.header("X-GitHub-Event"), "push");
  EXPECT_EQ(request.header("X-Twice"), "a, b");
  EXPECT_EQ(request.header("X-Set"), "ours");
  for (const auto& [name, value] : request.headers)
    EXPECT_THAT(value, testing::Not(testing::AnyOf("theirs", "dropped", "localhost"))) << name;
}

TEST(KeepHeaders, SurviveARelayWhoseHubKeepsThemToo) {
  const std::string topic = "[topics.hooks]\nkeep_headers = ['X-GitHub-Event']\n";
  const Receiver receiver;
  const AgentProcess hub(topic + http_sink(receiver.url()));
  const AgentProcess edge(topic + "dedupe_key = 'header:X-GitHub-Delivery'\n" +
                          http_sink(hub.ingest_address.local_url() + "/ingest", "format = 'cloudevents'"));
  const Headers headers{{"X-GitHub-Event", "push"}, {"X-GitHub-Delivery", "1"}};
  EXPECT_EQ(edge.post("/ingest/hooks", reading, headers).outcome(), "202 queued");
  EXPECT_EQ(edge.post("/ingest/hooks", reading, headers).outcome(), "202 duplicate");
  ASSERT_TRUE(reaches(hub, "delivered", 1));
  EXPECT_EQ(receiver.requests().front().header("X-GitHub-Event"), "push");
}

}  // namespace
}  // namespace outbox::test
