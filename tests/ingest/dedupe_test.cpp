#include "ingest/fixture.hpp"

namespace outbox::test {
namespace {

constexpr std::string_view queued = "202 queued", duplicate = "202 duplicate";

Headers key(const std::string& text) { return {{"Idempotency-Key", text}}; }

TEST(Dedupe, HappensOnlyOnRequest) {
  const EmbeddedAgent agent;
  EXPECT_NE(agent.post("/ingest", "1").id(), agent.post("/ingest", "1").id());
  EXPECT_EQ(agent.post_lines("/ingest", "1\n1").json()["accepted"].integer(), 2);
}

TEST(Dedupe, AnIdempotencyKeyIsPerTopicQuotedOrBare) {
  const EmbeddedAgent agent;
  const auto id = agent.post("/ingest", "1", key(R"(a"b)")).id();
  const Response again = agent.post("/ingest/default", "1", key(R"("a\"b")"));
  EXPECT_EQ(again.outcome(), duplicate);
  EXPECT_EQ(again.id(), id);
  EXPECT_TRUE(refused(agent.post("/ingest", "2", key(R"(a"b)")), "422 key_reused", "another payload"));
  EXPECT_EQ(agent.post("/ingest/other", "2", key(R"(a"b)")).outcome(), queued);
  EXPECT_THAT(agent.take_payloads(), ElementsAre("1", "2"));
  EXPECT_EQ(agent.metric("outbox_ingest_duplicates_total"), 1);
}

TEST(Dedupe, AnIdempotencyKeyCoversAWholeBatch) {
  const EmbeddedAgent agent;
  constexpr std::size_t size = 5000;
  const Response first = agent.post_lines("/ingest", repeated("[1]\n", size), key("k"));
  const Response again = agent.post_lines("/ingest", repeated("[1]\r\n", size), key("k"));
  EXPECT_EQ(again.json()["accepted"].integer(), 0);
  EXPECT_EQ(again.json()["duplicates"].integer(), size);
  EXPECT_EQ(again.ids(), first.ids());
  for (const std::size_t other_size : {size - 1, size + 1}) {
    EXPECT_EQ(agent.post_lines("/ingest", repeated("[1]\n", other_size), key("k")).outcome(), "422 key_reused");
  }
  EXPECT_EQ(agent.count("pending"), size);
}

TEST(Dedupe, ARefusedRequestLeavesNoKeyBehind) {
  const EmbeddedAgent agent("topics.t.dedupe_key = '/id'");
  EXPECT_EQ(agent.post_lines("/ingest/t", "{\"id\":1}\n{\"no\":2}", key("k")).outcome(), "400 missing_key");
  EXPECT_EQ(agent.post_lines("/ingest/t", "{\"id\":1}\n{\"id\":2}", key("k")).json()["accepted"].integer(), 2);
}

TEST(Dedupe, ATopicsKeyDecidesWhatIsTheSame) {
  struct Case {
    std::string topic, first, second;
    std::string_view outcome;
  };
  const std::vector<Case> cases{
      {"fields", R"({"a":"x","b":{"c/d":1},"v":1})", R"({"v":2,"b":{"c/d":1},"\u0061":"\u0078"})", duplicate},
      {"fields", R"({"a":"ab","b":{"c/d":"c"}})", R"({"a":"a","b":{"c/d":"bc"}})", queued},
      {"fields", R"({"a":1,"b":{"c/d":2}})", R"({"a":2,"b":{"c/d":1}})", queued},
      {"fields", R"({"a":7,"b":{"c/d":7}})", R"({"a":"7","b":{"c/d":7}})", queued},
      {"content", R"({"a":1,"b":[{"c":"é","d":null}]})", R"( { "b":[ {"d":null,"c":"\u00e9"} ],"a" : 1 })", duplicate},
      {"content", "[1.0]", "[1.00]", queued},
      {"content", "[9007199254740993]", "[9007199254740992]", queued},
      {"content", "[1,2]", "[2,1]", queued},
      {"content", "[[3],4]", "[[3,4]]", queued},
      {"content", "[{}]", "[[]]", queued},
      {"content", R"({"a":1,"b":2})", R"({"a":2,"b":1})", queued},
      {"content", nested(1024), nested(1024) + '\n', duplicate}};
  const EmbeddedAgent agent("topics.fields.dedupe_key = ['/a', '/b/c~1d']\ntopics.content.dedupe_key = 'content'");
  for (const auto& [topic, first, second, outcome] : cases) {
    EXPECT_EQ(agent.post("/ingest/" + topic, first).outcome(), queued) << first;
    EXPECT_EQ(agent.post("/ingest/" + topic, second).outcome(), outcome) << second;
  }
  for (const auto outcome : {queued, duplicate}) {
    EXPECT_EQ(agent.post("/ingest/content", "\xFF bytes", typed("image/png")).outcome(), outcome);
  }
}

TEST(Dedupe, AMissingKeyIsRefused) {
  const EmbeddedAgent agent("topics.t.dedupe_key = '/id'\ntopics.h.dedupe_key = 'header:X-Delivery'");
  for (const auto* body : {R"({"ID":1})", R"({"id":null})", R"({"id":""})", "[1]", "7"}) {
    EXPECT_TRUE(refused(agent.post("/ingest/t", body), "400 missing_key", "/id")) << body;
  }
  EXPECT_TRUE(refused(agent.post("/ingest/t", "id=1", typed("text/plain")), "400 missing_key", "not JSON"));
  EXPECT_TRUE(refused(agent.post("/ingest/h", "1"), "400 missing_key", "x-delivery"));
}

TEST(Dedupe, JsonUnderAnotherContentTypeStillHasItsFields) {
  const EmbeddedAgent agent("topics.t.dedupe_key = '/id'");
  EXPECT_EQ(agent.post("/ingest/t", R"({"id":1})").outcome(), queued);
  EXPECT_EQ(agent.post("/ingest/t", R"({"id":1})", typed("text/plain")).outcome(), duplicate);
  EXPECT_EQ(agent.post("/ingest/t", byte_order_mark + R"({"id":1})", typed("text/plain")).outcome(), duplicate);
}

TEST(Dedupe, AHeaderKeyDoesNotMergeTheMessagesOfABatch) {
  const EmbeddedAgent agent("topics.t.dedupe_key = 'header:X-Delivery'");
  const Response first = agent.post_lines("/ingest/t", "1\n2", {{"x-delivery", "a"}});
  EXPECT_EQ(agent.post_lines("/ingest/t", "1\n2", {{"X-Delivery", "a"}}).ids(), first.ids());
  EXPECT_EQ(agent.post("/ingest/t", "3", {{"X-Delivery", "b"}}).outcome(), queued);
  EXPECT_THAT(agent.take_payloads(), ElementsAre("1", "2", "3"));
}

TEST(Dedupe, ABatchMayMixNewAndRepeatedMessages) {
  const EmbeddedAgent agent("topics.t.dedupe_key = '/0'");
  const auto old = agent.post("/ingest/t", "[1]").id();
  const Response reply = agent.post_lines("/ingest/t", "[2]\n[1]\n[2,0]\n[3]", key("k"));
  const auto ids = reply.ids();
  EXPECT_THAT(ids, ElementsAre(testing::Ne(old), old, ids[0], testing::Ne(ids[0])));
  EXPECT_EQ(reply.json()["duplicates"].integer(), 2);
  EXPECT_EQ(agent.post_lines("/ingest/t", "[2]\n[1]\n[2,0]\n[3]", key("k")).ids(), ids);
  EXPECT_THAT(agent.take_payloads(), ElementsAre("[1]", "[2]", "[3]"));
}

TEST(Dedupe, TheWindowCountsRunningTimeOnly) {
  EmbeddedAgent agent("dedupe.window = '1h'");
  const auto post = [&] { return agent.post("/ingest", "1", key("k")); };
  const auto id = post().id();
  agent.advance(59min);
  agent.stop();
  agent.clock.advance(24h * 30);
  agent.start();
  EXPECT_EQ(post().id(), id);
  agent.advance(61s);
  const Response renewed = post();
  EXPECT_EQ(renewed.outcome(), queued);
  agent.advance(59min);
  EXPECT_EQ(post().id(), renewed.id());
}

TEST(Dedupe, PastMaxKeysTheOldestGo) {
  EmbeddedAgent agent("dedupe.max_keys = 100\ntopics.t.dedupe_key = 'content'");
  std::string lines;
  for (int number = 1; number <= 101; ++number) lines += fmt::format("{}\n", number);
  ASSERT_EQ(agent.post_lines("/ingest/t", lines).status, 202);
  agent.advance(10min);
  EXPECT_NEAR(agent.metric("outbox_dedupe_window_seconds"), 600, 1);
  agent.start();
  EXPECT_EQ(agent.post("/ingest/t", "2").outcome(), duplicate);
  EXPECT_EQ(agent.post("/ingest/t", "1").outcome(), queued);
}

}  // namespace
}  // namespace outbox::test
