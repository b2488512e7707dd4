#include <fstream>
#include <random>

#include "core/file.hpp"
#include "delivery.hpp"

namespace outbox::store {
namespace {

// They compress no better than real readings.
Payloads noise(std::size_t count, std::size_t size) {
  std::minstd_rand random(count);
  Payloads payloads(count, std::string(size, ' '));
  for (auto& payload : payloads) std::ranges::generate(payload, [&] { return "0123456789abcdef"[random() / 7 % 16]; });
  return payloads;
}

std::uint64_t used_bytes(Rig& rig) { return rig.run(&Engine::status).used_bytes; }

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

TEST(Damage, MakesCorruptDeadLettersThatAreNeverSent) {
  Rig rig(SinkPolicy{"cloud"});
  // Too short to be compressed, so it can be found in the file.
  const std::string payload = "reading 17";
  const auto damaged = rig.append({payload});
  rig.restart();
  const Payloads intact = numbered("intact", 3);
  rig.append(intact);
  // A start copies the WAL into the file.
  rig.restart();
  rig.engine.reset();
  std::filesystem::remove(rig.options.file.native() + "-wal");
  std::string bytes = read_file(rig.options.file);
  for (auto at = bytes.find(payload); at != std::string::npos; at = bytes.find(payload, at)) bytes[at] ^= 1;
  // As if it had been damaged in memory, before its page got a checksum.
  for (PageNumber page = 1; offset_of_page(page) < bytes.size(); ++page) stamp_page(&bytes[offset_of_page(page)], page);
  std::ofstream(rig.options.file, std::ios::binary) << bytes;
  rig.restart();

  EXPECT_EQ(publish(rig, whole_batch, 1s).delivered, intact);
  const auto dead = rig.list({.dead = true});
  ASSERT_EQ(dead.size(), 1U);
  EXPECT_EQ(dead.front().id, damaged.front());
  EXPECT_EQ(dead.front().standings.front().dead_class, "corrupt");
  EXPECT_EQ(rig.run([&](Engine& engine) { return engine.requeue("cloud", damaged); }).corrupt_skipped, 1U);
  EXPECT_EQ(publish(rig, whole_batch, 1s).attempts, 0U);
  EXPECT_EQ(rig.run([&](Engine& engine) { return engine.delete_dead("cloud", damaged); }).changed, 1U);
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
