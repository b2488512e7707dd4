// The opt-in policies that give up undelivered messages.
#include "delivery.hpp"

namespace outbox::store {
namespace {

using testing::HasSubstr;

Code code_of(const auto& action) {
  try {
    action();
  } catch (const Refusal& refusal) {
    return refusal.code;
  }
  throw std::runtime_error("it was not refused");
}

json::Pointer pointer(std::string_view text) { return json::Pointer::parse(text).value(); }

TEST(MaxBacklog, RefusesOnlyTheTopicsOfThatSinkAndWholeRequests) {
  Rig rig(Options{.sinks = {{.name = "small", .topics = {"readings"}, .max_backlog = {.messages = 10, .size = 100}},
                            {.name = "other", .topics = {"logs"}}}});
  rig.append(numbered("r", 8));
  EXPECT_EQ(code_of([&] { rig.append(numbered("r", 3)); }), Code::queue_capacity);
  EXPECT_EQ(code_of([&] { rig.append({std::string(90, 'x')}); }), Code::queue_capacity);
  rig.append(numbered("log", 100), {"logs"});
  rig.append(numbered("r", 2));
  rig.restart();
  EXPECT_EQ(code_of([&] { rig.append({"r"}); }), Code::queue_capacity);
  EXPECT_EQ(publish(rig, whole_batch, 1s).delivered.size(), 10U);
  rig.append(numbered("r", 10));
}

TEST(MaxBacklog, DropsTheOldestForThatSinkAloneAndNeverALease) {
  Rig rig(Options{.sinks = {{.name = "small", .max_backlog = {.messages = 100, .drops_oldest = true}}, {"all"}}});
  const Payloads payloads = numbered("r", 5000);
  rig.append({payloads.front()});
  const Batch leased = rig.claim(one_message);
  const auto ids = rig.append({payloads.begin() + 1, payloads.end()});
  rig.run_chores_for(1s);
  EXPECT_EQ(rig.status().counters.dropped_total, 4900U);
  EXPECT_EQ(rig.settle(leased).delivered.size(), 1U);
  EXPECT_EQ(publish(rig, whole_batch, 1s).delivered, Payloads(payloads.end() - 99, payloads.end()));

  const MessageView dropped = rig.run([&](Engine& engine) { return engine.look_up(ids.front()); });
  ASSERT_EQ(dropped.standings.size(), 1U);
  EXPECT_EQ(dropped.standings.front().sink, "all");
  rig.sink = 1;
  EXPECT_EQ(publish(rig, whole_batch, 1s).delivered, payloads);
}

TEST(WhenFull, ATopicsOldestMakeRoomForAnyNewMessage) {
  Rig rig(Options{.max_size = 2 * MiB, .droppable_topics = {"readings"}, .sinks = {{"a"}, {"b"}}});
  Payloads readings, events;
  for (std::uint32_t round = 0; round < 200; ++round) {
    const Payloads more = noise(40, 1000, round);
    rig.append(more);
    std::ranges::copy(more, std::back_inserter(readings));
    rig.append({events.emplace_back("event" + std::to_string(round))}, {.topic = "events", .priority = 50});
  }
  EXPECT_EQ(code_of([&] { rig.append(noise(1, 2 * MiB)); }), Code::database_capacity);
  rig.run(&Engine::check_writable);
  const auto dropped = static_cast<std::ptrdiff_t>(rig.status().counters.dropped_total);
  EXPECT_THAT(dropped, testing::AllOf(testing::Gt(5000), testing::Lt(7200)));
  Payloads expected = events;
  expected.insert(expected.end(), readings.begin() + dropped, readings.end());
  for (rig.sink = 0; rig.sink < 2; ++rig.sink) EXPECT_EQ(publish(rig, whole_batch, 1s).delivered, expected);
}

TEST(KeepDead, DropsDeadLettersByRunningTimeAndFreesTheirKeys) {
  Rig rig(Options{.keep_dead = 48h, .sinks = {{"cloud"}}});
  rig.append({"bad1", "after"}, {"readings"}, "pump");
  publish(rig, whole_batch, 1s, poisoned(http_400));
  rig.advance(24h);
  rig.append({"bad2"});
  publish(rig, whole_batch, 1s, poisoned(http_400));
  rig.wall_time += 9000h;
  rig.restart();
  rig.run_chores_for(23h);
  EXPECT_EQ(rig.status().counters.dead, 2U);
  rig.run_chores_for(25h);
  EXPECT_THAT(dead_letters(rig), ElementsAre(HasSubstr("bad2")));
  EXPECT_EQ(rig.status().counters.dropped_total, 1U);
  EXPECT_THAT(publish(rig, whole_batch, 1s).delivered, ElementsAre("after"));
}

class Downsampling : public testing::Test {
 protected:
  // A reading a second from each of two devices; the value is the second.
  void append_minutes(int minutes) {
    for (const int end = second_ + 60 * minutes; second_ < end; ++second_) {
      Payloads readings;
      for (const auto* device : {"a", "b"}) {
        readings.push_back(fmt::format(R"({{"device":"{}","at":"{}","value":{},"trace":"{}"}})", device,
                                       format_time(WallTime(1s * second_)), second_, noise(1, 60, second_).front()));
      }
      rig.append(readings, {.topic = "readings", .is_json = true});
      rig.advance(1s);
    }
  }

  Rig rig{Options{.downsample = {{"readings",
                                  1e-6,
                                  10min,
                                  1min,
                                  pointer("/at"),
                                  {pointer("/device")},
                                  {pointer("/value"), pointer("/absent")}}},
                  .sinks = {{"a"}, {.name = "b", .topics = {"readings"}}}}};

 private:
  int second_ = 0;
};

TEST_F(Downsampling, MakesOneSummaryForEachWindowAndGroupForTheSameSinks) {
  append_minutes(150);
  const auto before = used_bytes(rig);
  rig.advance(10min);
  rig.run_chores_for(4h);
  EXPECT_LT(used_bytes(rig), before / 4);
  for (rig.sink = 0; rig.sink < 2; ++rig.sink) {
    EXPECT_EQ(rig.status().counters.summarised_total, 18'000U);
    const Batch batch = rig.claim(whole_batch);
    ASSERT_EQ(batch.messages.size(), 300U);
    EXPECT_EQ(batch.messages.envelope(0).topic, "readings.summary");
    EXPECT_EQ(batch.messages.payload(3),
              R"({"window_start":"1970-01-01T00:01:00.000Z","window_end":"1970-01-01T00:02:00.000Z",)"
              R"("by":{"/device":"b"},"count":60,"fields":{"/value":{"min":60,"max":119,"mean":89.5}}})");
    EXPECT_THAT(payloads_of(batch), testing::Each(HasSubstr(R"("count":60,)")));
  }
}

TEST_F(Downsampling, LeavesWhatIsYoungAttemptedOrUnreadable) {
  rig.append({R"({"device":"a","at":"soon","value":1})"}, {.topic = "readings", .priority = 200, .is_json = true});
  append_minutes(20);
  rig.settle(rig.claim({.max_messages = 2}), http_500);
  rig.run(&Engine::run_chores);
  // The last two of the ten old minutes wait, as more of their readings could follow.
  EXPECT_EQ(rig.status().counters.summarised_total, 9 * 120 - 2);
  rig.advance(1h);
  rig.run_chores_for(1min);
  EXPECT_EQ(rig.status().counters.summarised_total, 20 * 120 - 2);
  EXPECT_EQ(rig.status().counters.backlog(), 40U + 3);
}

TEST_F(Downsampling, WaitsUntilTheStoreIsThatFull) {
  rig.options.downsample.front().above = 0.85;
  rig.restart();
  append_minutes(5);
  rig.run_chores_for(10h);
  EXPECT_EQ(rig.status().counters.pending, 600U);
}

}  // namespace
}  // namespace outbox::store
