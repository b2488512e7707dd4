#include "delivery.hpp"

namespace outbox::store {
namespace {

TEST(Outage, SevenDaysLoseNothingAndEndWithinOneCooldown) {
  Rig rig(SinkPolicy{"cloud"});
  const Payloads readings = numbered("reading", 3000);
  rig.append(readings);
  for (int hour = 0; hour < 7 * 24; ++hour) {
    publish(rig, whole_batch, 1min, always(no_connection));
    rig.advance(59min);
    rig.run(&Engine::run_chores);
  }
  publish(rig, whole_batch, 1s, always(no_connection));
  EXPECT_EQ(rig.status().state, "circuit_open");
  EXPECT_EQ(rig.status().counters.pending, readings.size());

  EXPECT_EQ(publish(rig, whole_batch, 5s).delivered, readings);
  EXPECT_THAT(dead_letters(rig), IsEmpty());
}

TEST(Outage, UsesUpNoAttempts) {
  for (const Verdict& verdict : {no_connection, http_404}) {
    Rig rig(SinkPolicy{.name = "cloud", .retry = {.max_attempts = 1}});
    rig.append(numbered("reading", 20));
    publish(rig, one_message, 10min, always(verdict));
    EXPECT_EQ(publish(rig, one_message, 6s).delivered.size(), 20U);
  }
}

TEST(Outage, IsNotFeltInTheWallClock) {
  Rig rig(SinkPolicy{.name = "cloud", .retry = {.max_age = 1h}});
  const auto append_keyed = [&] {
    Append request{.dedupe_keys = {hash128("key", 0)}};
    add_message(request, {"readings"}, "reading", "");
    return rig.submit(request);
  };
  const WallTime today = std::exchange(rig.wall_time, {});
  const auto ids = append_keyed().ids;
  publish(rig, one_message, 10s, always(http_500));
  for (const WallTime time : {today, today - 365 * 24h}) {
    rig.wall_time = time;
    rig.run(&Engine::run_chores);
    publish(rig, one_message, 20s, always(http_500));
    EXPECT_EQ(append_keyed().ids, ids);
    rig.restart();
  }
  EXPECT_THAT(publish(rig, one_message, 6s).delivered, ElementsAre("reading"));
}

TEST(Breaker, OpensAfterFailuresInARowAndProbesOncePerCooldown) {
  Rig rig(SinkPolicy{"cloud"});
  rig.append(numbered("reading", 100));
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(rig.status().state, "ok");
    rig.settle(rig.claim(one_message), http_500);
  }
  EXPECT_EQ(rig.status().state, "circuit_open");
  EXPECT_EQ(publish(rig, whole_batch, 1h + 1s, always(http_500)).attempts, 1h / 5s);
  EXPECT_EQ(publish(rig, whole_batch, 6s).delivered.size(), 100U);
  EXPECT_EQ(rig.status().state, "ok");
}

TEST(Breaker, CanBeTurnedOff) {
  Rig rig(SinkPolicy{.name = "cloud", .breaker = {.enabled = false}});
  rig.append(numbered("reading", 100));
  EXPECT_EQ(publish(rig, one_message, 500ms, always(http_500)).attempts, 100U);
  EXPECT_EQ(rig.status().state, "ok");
}

TEST(Breaker, DrainsByPriorityOnceItCloses) {
  for (const int seconds : {60, 65, 70, 75}) {
    Rig rig(SinkPolicy{"cloud"});
    rig.append(numbered("reading", 200));
    rig.append(numbered("alert", 30), {.topic = "alerts", .priority = 0});
    publish(rig, one_message, 1s * seconds, always(http_404));
    const Payloads delivered = publish(rig, one_message, 6s).delivered;
    ASSERT_EQ(delivered.size(), 230U);
    // The probe may be of either topic.
    EXPECT_THAT(Payloads(delivered.begin() + 1, delivered.begin() + 30), testing::Each(testing::StartsWith("alert")));
  }
}

TEST(Breaker, WaitsOutRetryAfterForUpToAnHour) {
  for (const auto& [asked, granted] : {std::pair<Duration, Duration>{3min, 3min}, {365 * 24h, 1h}}) {
    Rig rig(SinkPolicy{.name = "cloud", .breaker = {.failures = 1}});
    rig.append({"reading"});
    rig.settle(rig.claim(one_message), {.outcome = Outcome::unavailable, .retry_after = asked, .sink_wide = true});
    EXPECT_EQ(publish(rig, one_message, granted - 1s).attempts, 0U);
    EXPECT_EQ(publish(rig, one_message, 2s).attempts, 1U);
  }
}

// The receiver's answer to poison, and whether the sink sends batches.
class Poison : public testing::TestWithParam<std::tuple<int, bool>> {
 protected:
  Traffic publish_for(Duration span) {
    const auto [status, batches] = GetParam();
    return publish(rig, batches ? whole_batch : one_message, span, poisoned(status == 500 ? http_500 : http_404));
  }

  Rig rig{SinkPolicy{"cloud"}};
};

TEST_P(Poison, AtTheHeadOfTheBacklogStarvesNothing) {
  rig.append(numbered("bad", 7));
  rig.append(numbered("good", 500));
  EXPECT_EQ(publish_for(2min).delivered.size(), 500U);
  EXPECT_EQ(rig.status().counters.backlog(), 7U);
}

// Such a run looks like an outage, so it opens the circuit again after every few messages.
TEST_P(Poison, InALongRunIsPassedInTheEnd) {
  rig.append(numbered("bad", 100));
  rig.append(numbered("good", 500));
  EXPECT_EQ(publish_for(std::get<0>(GetParam()) == 500 ? 5min : 20min).delivered.size(), 500U);
}

TEST_P(Poison, ThatFillsAnUrgentTopicStarvesNoOtherTopic) {
  rig.append(numbered("bad", 5000), {.topic = "alerts", .priority = 0});
  rig.append(numbered("good", 2000));
  EXPECT_EQ(publish_for(1min).delivered.size(), 2000U);
  EXPECT_EQ(rig.status().counters.backlog(), 5000U);
}

TEST_P(Poison, ThatIsAllThatWaitsHoldsUpNoLaterMessageForLong) {
  rig.append(numbered("bad", 10));
  EXPECT_LT(publish_for(1h).attempts, 800U);
  for (int round = 0; round < 10; ++round) {
    rig.append(numbered("good", 50));
    EXPECT_EQ(publish_for(20s).delivered.size(), 50U) << round;
  }
}

TEST_P(Poison, AloneDiesUnderMaxAttempts) {
  rig.options.sinks.front().retry.max_attempts = 3;
  rig.restart();
  rig.append(numbered("good", 40));
  rig.append({"bad"});
  std::size_t delivered = 0;
  for (int round = 0; round < 60; ++round) {
    rig.append(numbered("good", 10));
    delivered += publish_for(10s).delivered.size();
  }
  EXPECT_EQ(delivered, 640U);
  EXPECT_THAT(dead_letters(rig), ElementsAre(testing::StartsWith("bad exhausted")));
}

INSTANTIATE_TEST_SUITE_P(Answered, Poison, testing::Combine(testing::Values(500, 404), testing::Bool()));

TEST(Splitting, FindsTheRejectedMessagesWithoutWaiting) {
  Rig rig(SinkPolicy{"cloud"});
  Payloads payloads = numbered("good", 1000);
  payloads[137] = "bad1";
  payloads[999] = "bad2";
  rig.append(payloads);
  const Traffic traffic = publish(rig, whole_batch, 500ms, poisoned(http_400));
  EXPECT_EQ(traffic.delivered.size(), 998U);
  EXPECT_LT(traffic.attempts, 45U);
  EXPECT_THAT(dead_letters(rig), ElementsAre("bad1 rejected 1", "bad2 rejected 1"));
  EXPECT_EQ(rig.list({.dead = true}).front().standings.front().error, "HTTP 400: no such unit");
}

TEST(Splitting, StartsAtTheSecondFailure) {
  Rig rig(SinkPolicy{"cloud"});
  rig.append(numbered("reading", 16));
  for (const std::size_t size : {16, 16, 8, 4}) {
    const Batch batch = rig.claim(whole_batch);
    EXPECT_EQ(batch.messages.size(), size);
    rig.settle(batch, http_500);
    rig.advance(1min);
  }
}

TEST(TimeOuts, ShrinkBatchesAndConcurrencyUntilSomethingPasses) {
  Rig rig(SinkPolicy{"cloud"});
  rig.append(Payloads(5000, std::string(100, 'x')));
  const Batch first = rig.claim(whole_batch), second = rig.claim(whole_batch);
  for (const Batch* batch : {&first, &second}) rig.settle(*batch, {.outcome = Outcome::failed, .timed_out = true});
  const Batch smaller = rig.claim(whole_batch);
  EXPECT_EQ(smaller.messages.size(), 250U);
  EXPECT_TRUE(rig.claim(whole_batch).messages.empty());
  rig.settle(smaller);
  EXPECT_EQ(rig.claim(whole_batch).messages.size(), 750U);
}

TEST(Limits, OfAMessageOverrideThoseOfTheSink) {
  Rig rig(SinkPolicy{.name = "cloud", .retry = {.max_attempts = 3}, .breaker = {.enabled = false}});
  rig.append({"plain"});
  rig.append({"once"}, {.topic = "readings", .max_attempts = 1});
  rig.append({"brief"}, {.topic = "readings", .max_attempts = 100, .max_age = 2200ms});
  publish(rig, one_message, 1min, always(http_500));
  EXPECT_THAT(dead_letters(rig), ElementsAre("plain exhausted 3", "once exhausted 1", "brief expired 2"));
}

TEST(Limits, MaxAgeExpiresDuringAnOutageAndStartsAfreshAtARequeue) {
  Rig rig(SinkPolicy{.name = "cloud", .retry = {.max_age = 1min}});
  const auto ids = rig.append({"old"});
  publish(rig, one_message, 50s, always(no_connection));
  rig.append({"young"});
  publish(rig, one_message, 20s, always(no_connection));
  EXPECT_THAT(dead_letters(rig), ElementsAre("old expired 0"));
  rig.run([&](Engine& engine) { engine.requeue("cloud", ids); });
  EXPECT_THAT(publish(rig, one_message, 6s).delivered, ElementsAre("old", "young"));
}

TEST(TimeOuts, OfMessagesThatAlwaysHangHoldUpNoOther) {
  Rig rig(SinkPolicy{"cloud"});
  rig.append({"bad1", "bad2"});
  const Batch first = rig.claim(one_message), second = rig.claim(one_message);
  for (const Batch* batch : {&first, &second}) rig.settle(*batch, {.outcome = Outcome::failed, .timed_out = true});
  rig.advance(2s);
  EXPECT_THAT(payloads_of(rig.claim(one_message)), ElementsAre("bad1"));
  rig.append({"good"});
  EXPECT_THAT(payloads_of(rig.claim(one_message)), ElementsAre("good"));
}

TEST(Limits, OfBatchesAndPagesCountAttributes) {
  Rig rig(SinkPolicy{"cloud"});
  rig.append(Payloads(1000, "1"),
             {.topic = "t", .attributes = {{Attribute::Kind::meta, "x", std::string(32 * KiB - 2, 'y')}}});
  EXPECT_EQ(rig.run([](Engine& store) { return store.list("cloud", {}, 0, 1000); }).messages.size(), 256U);
  EXPECT_EQ(rig.claim({.max_messages = 1000, .max_bytes = 1 * MiB}).messages.size(), 32U);
}

TEST(Health, SurvivesARestart) {
  Rig rig(SinkPolicy{"cloud"});
  rig.append({"good", "bad"});
  publish(rig, one_message, 1min, poisoned(no_connection));
  rig.control(&Engine::pause);
  const SinkHealth before = rig.status().health;
  rig.restart();
  const SinkHealth after = rig.status().health;
  EXPECT_TRUE(after.paused && after.circuit_open);
  EXPECT_EQ(after.last_error, "refused");
  EXPECT_EQ(after.failures_in_a_row, before.failures_in_a_row);
  EXPECT_EQ(after.last_success, before.last_success);
  EXPECT_GT(after.last_failure, after.last_success);
  rig.control(&Engine::resume);
  EXPECT_THAT(payloads_of(rig.claim(one_message)), ElementsAre("bad"));
}

}  // namespace
}  // namespace outbox::store
