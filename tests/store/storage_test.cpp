#include "delivery.hpp"

namespace outbox::store {
namespace {

TEST(History, IsRemovedInStepsAndItsPagesAreReused) {
  Rig rig(SinkPolicy{"cloud"});
  const Payloads payloads = noise(80, 140 * KiB);
  const auto file_size = [&] {
    rig.restart();
    return rig.run(&Engine::status).database_bytes;
  };
  const auto ids = rig.append(payloads);
  const auto full_size = file_size();
  publish(rig, whole_batch, 1s);
  rig.run_chores_for(23h);
  EXPECT_TRUE(rig.is_stored(ids.front()));
  EXPECT_GT(rig.run_chores_for(30h), 2);
  EXPECT_FALSE(rig.is_stored(ids.back()));
  EXPECT_LT(used_bytes(rig), full_size / 20);

  rig.append(payloads);
  EXPECT_LT(file_size(), full_size * 21 / 20);
}

TEST(History, IncludesASegmentThatWasExactlyFullAtARestart) {
  Rig rig(SinkPolicy{"cloud"});
  const auto ids = rig.append(numbered("reading", 1024));
  publish(rig, whole_batch, 1s);
  rig.restart();
  rig.run_chores_for(48h);
  EXPECT_FALSE(rig.is_stored(ids.front()));
}

TEST(History, NeverTakesWhatAnySinkStillNeeds) {
  Rig rig(Options{.sinks = {{"fast"}, {"slow"}}});
  const Payloads payloads = numbered("reading", 3000);
  rig.append(payloads);
  publish(rig, whole_batch, 1s);
  rig.run_chores_for(1000h);
  rig.sink = 1;
  EXPECT_EQ(publish(rig, whole_batch, 1s).delivered, payloads);
}

TEST(FanOut, ToThreeSinksAddsLittleToTheSpaceUsed) {
  const auto space_for = [](std::vector<SinkPolicy> sinks) {
    Rig rig(Options{.sinks = std::move(sinks)});
    rig.append(noise(50'000, 60));
    return used_bytes(rig);
  };
  EXPECT_LE(space_for({{"a"}, {"b"}, {"c"}}), space_for({{"a"}}) * 11 / 10);
}

}  // namespace
}  // namespace outbox::store
