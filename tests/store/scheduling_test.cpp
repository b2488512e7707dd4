#include "delivery.hpp"

namespace outbox::store {
namespace {

TEST(Claims, GoByPriorityAndThenOldestFirstAcrossTopics) {
  Rig rig(SinkPolicy{"cloud"});
  rig.append({"a1"}, {"a"});
  rig.append({"low"}, {.topic = "a", .priority = 255});
  rig.append({"b1"}, {"b"});
  rig.restart();
  rig.append({"urgent1"}, {.topic = "b", .priority = 0});
  rig.append({"a2"}, {"a"});
  rig.append({"urgent2"}, {.topic = "a", .priority = 0});
  EXPECT_THAT(payloads_of(rig.claim(whole_batch)), ElementsAre("urgent1", "urgent2", "a1", "b1", "a2", "low"));
}

TEST(Claims, KeepToTheRateLimit) {
  for (const RateLimit limit : {RateLimit{.messages = 100}, RateLimit{.bytes = 1000}}) {
    for (const Claim& claim : {one_message, whole_batch}) {
      Rig rig(SinkPolicy{.name = "cloud", .rate_limit = limit});
      rig.append(Payloads(1000, "ten bytes."));
      rig.advance(1h);
      EXPECT_NEAR(publish(rig, claim, 5s).delivered.size(), 500, 25);
    }
  }
}

TEST(Claims, LingerUnlessTheBatchIsFullOrUrgent) {
  Rig rig(SinkPolicy{.name = "cloud", .batch = {.linger = 10s}});
  rig.append({"first"});
  EXPECT_EQ(publish(rig, whole_batch, 9s).attempts, 0U);
  rig.append({"second"});
  EXPECT_THAT(publish(rig, whole_batch, 1100ms).delivered, ElementsAre("first", "second"));

  rig.append(numbered("reading", 1001));
  EXPECT_EQ(publish(rig, whole_batch, 1s).delivered.size(), 1000U);
  rig.append({"alert"}, {.topic = "alerts", .priority = 20});
  EXPECT_THAT(payloads_of(rig.claim(whole_batch)), ElementsAre("alert", "reading1000"));
}

TEST(Claims, StopAtMaxLeased) {
  Rig rig(SinkPolicy{.name = "workers", .lease = 30s, .max_leased = 3});
  const auto ids = rig.append(numbered("job", 10));
  const Batch batch = rig.claim(pulled);
  EXPECT_EQ(batch.messages.size(), 3U);
  EXPECT_TRUE(rig.claim(pulled).messages.empty());
  rig.settle({batch.lease_token, {ids[1]}});
  EXPECT_THAT(payloads_of(rig.claim(pulled)), ElementsAre("job3"));
}

TEST(Order, BeatsARaisedPriority) {
  Rig rig(SinkPolicy{"cloud"});
  rig.append({"first"}, {"readings"}, "pump");
  rig.append({"second"}, {.topic = "readings", .priority = 0}, "pump");
  EXPECT_THAT(publish(rig, one_message, 1s).delivered, ElementsAre("first", "second"));
  rig.append({"other"}, {"other"});
  rig.append({"third"}, {.topic = "readings", .priority = 0}, "pump");
  EXPECT_THAT(publish(rig, one_message, 1s).delivered, ElementsAre("third", "other"));
}

TEST(Order, LetsOtherKeysPastAHeldKeyWithALongBacklog) {
  Rig rig(pull_policy("workers"));
  const Payloads line = numbered("pump", 40'000);
  rig.append(line, {"readings"}, "pump");
  rig.append({"valve"}, {"readings"}, "valve");
  const Batch first = rig.claim({.max_messages = 1});
  EXPECT_THAT(payloads_of(rig.claim(pulled)), ElementsAre("valve"));
  rig.settle(first, {Outcome::released});
  EXPECT_EQ(publish(rig, whole_batch, 1s).delivered, line);
}

TEST(Order, HoldsWhenABatchFailsAfterPartOfItsKeyWasHandedBack) {
  Rig rig(SinkPolicy{"cloud"});
  rig.append({"valve1", "valve2"}, {"readings"}, "valve");
  rig.append({"pump1", "pump2"}, {"readings"}, "pump");
  rig.claim(one_message);
  rig.settle(rig.claim(one_message), {Outcome::released});
  rig.append({"pump3"}, {"readings"}, "pump");
  rig.settle(rig.claim(whole_batch), http_500);
  EXPECT_THAT(publish(rig, one_message, 2s).delivered, ElementsAre("pump1", "pump2", "pump3"));
}

TEST(Order, ADeadLetterBlocksItsKeyUntilItIsRequeuedOrDeleted) {
  Rig rig(SinkPolicy{"cloud"});
  const auto pump = rig.append({"pump1", "bad pump", "pump3"}, {"readings"}, "pump");
  const auto valve = rig.append({"bad valve", "valve2"}, {"readings"}, "valve");
  rig.append({"free"}, {"other"}, "pump");
  EXPECT_THAT(publish(rig, whole_batch, 1h, poisoned(http_400)).delivered, ElementsAre("pump1", "free"));
  rig.restart();
  EXPECT_EQ(rig.status().counters.blocked_keys, 2U);
  EXPECT_EQ(rig.list({}).front().standings.front().waiting_for, "ordering_key");

  rig.run([&](Engine& engine) { engine.requeue("cloud", {&pump[1], 1}); });
  EXPECT_THAT(publish(rig, whole_batch, 1s).delivered, ElementsAre("bad pump", "pump3"));
  rig.run([&](Engine& engine) { engine.delete_dead("cloud", {&valve[0], 1}); });
  EXPECT_THAT(publish(rig, whole_batch, 1s).delivered, ElementsAre("valve2"));
  EXPECT_EQ(rig.status().counters.blocked_keys, 0U);
}

TEST(Order, SkipLetsAKeyGoOnPastOldAndNewDeadLetters) {
  Rig rig(SinkPolicy{"cloud"});
  rig.append({"bad1", "good1", "bad2", "good2"}, {"readings"}, "pump");
  EXPECT_THAT(publish(rig, whole_batch, 1s, poisoned(http_400)).delivered, IsEmpty());
  rig.options.sinks.front().dead_blocks_key = false;
  rig.restart();
  EXPECT_THAT(publish(rig, whole_batch, 1s, poisoned(http_400)).delivered, ElementsAre("good1", "good2"));
  EXPECT_EQ(rig.status().counters.blocked_keys, 0U);
}

TEST(Order, RetryNowEndsTheBackoffOfAKeysLaterMessagesToo) {
  Rig rig(SinkPolicy{.name = "cloud", .retry = {.initial = 1min}});
  rig.append({"first"}, {"readings"}, "pump");
  rig.restart();
  rig.append({"second"}, {"readings"}, "pump");
  rig.settle(rig.claim(whole_batch), http_500);
  rig.control(&Engine::retry_now);
  EXPECT_THAT(publish(rig, one_message, 1s).delivered, ElementsAre("first", "second"));
}

TEST(Order, SequencesCountForEachKeyAcrossRestarts) {
  Rig rig(SinkPolicy{"cloud"});
  const Envelope counted{.topic = "readings", .numbered = true};
  rig.append({"a", "b"}, counted, "pump");
  rig.append({"c"}, counted, "valve");
  rig.restart();
  rig.append({"d"}, counted, "pump");
  const auto has = [](std::uint64_t sequence) { return testing::Field(&Record::sequence, sequence); };
  EXPECT_THAT(rig.claim(whole_batch).messages.records, ElementsAre(has(1), has(2), has(1), has(3)));
}

}  // namespace
}  // namespace outbox::store
