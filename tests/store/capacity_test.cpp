#include "delivery.hpp"
#include "loadgen/events.hpp"

namespace outbox::store {
namespace {

using testing::HasSubstr;

Options small_store(std::vector<SinkPolicy> sinks = {{"cloud"}}) {
  return {.max_size = 4 * MiB, .sinks = std::move(sinks)};
}

std::uint64_t size_of_files(const Rig& rig) {
  return file_size(rig.options.file) + std::filesystem::file_size(rig.options.file.native() + "-wal");
}

std::optional<Refusal> refusal_of(const auto& action) {
  try {
    action();
    return std::nullopt;
  } catch (const Refusal& refusal) {
    return refusal;
  }
}

// Appends until refused, and returns what was accepted.
Payloads fill(Rig& rig, const Envelope& envelope, Code expected, std::size_t size = 1000) {
  Payloads accepted;
  for (std::uint32_t round = 0;; ++round) {
    const Payloads payloads = noise(20'000 / size, size, round * 256 + envelope.priority);
    if (const auto refusal = refusal_of([&] { rig.append(payloads, envelope); })) {
      EXPECT_EQ(refusal->code, expected) << refusal->what();
      return accepted;
    }
    std::ranges::copy(payloads, std::back_inserter(accepted));
  }
}

const Envelope readings{"readings"}, alarms{.topic = "alarms", .priority = 5};

TEST(Capacity, KeepsItsLastRoomForUrgentMessagesAndAcceptsAgainOnceDrained) {
  Rig rig(small_store());
  Payloads expected = fill(rig, readings, Code::database_capacity);
  EXPECT_EQ(rig.run(&Engine::status).state, StorageState::urgent_only);
  EXPECT_EQ(rig.run(&Engine::status).seconds_until_full, 0);
  EXPECT_TRUE(refusal_of([&] { rig.run(&Engine::check_writable); }));

  const Payloads urgent = fill(rig, alarms, Code::database_capacity);
  EXPECT_FALSE(urgent.empty());
  EXPECT_EQ(rig.run(&Engine::status).state, StorageState::full);
  EXPECT_GT(used_bytes(rig), rig.options.max_size * 7 / 10);
  EXPECT_LE(size_of_files(rig), rig.options.max_size);

  rig.restart();
  expected.insert(expected.begin(), urgent.begin(), urgent.end());
  EXPECT_EQ(publish(rig, whole_batch, 10s).delivered, expected);
  rig.run(&Engine::check_writable);
  EXPECT_GT(fill(rig, readings, Code::database_capacity).size(), expected.size() * 8 / 10);
  EXPECT_LE(size_of_files(rig), rig.options.max_size);
}

TEST(Capacity, AFullStoreStillRecognisesARepeat) {
  Rig rig(small_store());
  const auto keyed = [] {
    Append request{.dedupe_keys = {Hash128{1, 2}}};
    add_message(request, readings, std::string(50'000, 'x'), "");
    return request;
  };
  const Receipt first = rig.submit(keyed());
  fill(rig, alarms, Code::database_capacity);
  EXPECT_EQ(rig.submit(keyed()).ids, first.ids);
}

TEST(Capacity, HistoryGoesFromStartDownToTargetOldestFirst) {
  Rig rig(small_store());
  const auto fraction = [&] {
    const Status status = rig.run(&Engine::status);
    return static_cast<double>(status.used_bytes) / static_cast<double>(status.capacity_bytes);
  };
  std::vector<MessageId> firsts;
  for (std::uint32_t round = 0; fraction() <= 0.8; ++round) {
    rig.run_chores_for(2s);
    EXPECT_EQ(rig.run(&Engine::status).early_evictions, 0U);
    firsts.push_back(rig.append(noise(50, 1000, round)).front());
    publish(rig, whole_batch, 1s);
  }
  rig.run_chores_for(2s);
  EXPECT_THAT(fraction(), testing::AllOf(testing::Le(0.7), testing::Gt(0.6)));
  EXPECT_FALSE(rig.is_stored(firsts.front()));
  EXPECT_TRUE(rig.is_stored(firsts.back()));
  EXPECT_GT(rig.run(&Engine::status).early_evictions, 0U);
}

TEST(Capacity, WithoutEarlyEvictionHistoryIsKeptAndMessagesAreRefused) {
  Options options = small_store();
  options.cleanup.evict_early = false;
  Rig rig(options);
  fill(rig, readings, Code::database_capacity);
  publish(rig, whole_batch, 10s);
  rig.run_chores_for(23h);
  EXPECT_THAT(fill(rig, readings, Code::database_capacity), testing::SizeIs(testing::Lt(500)));
  rig.run_chores_for(28h);
  EXPECT_THAT(fill(rig, readings, Code::database_capacity), testing::SizeIs(testing::Gt(1000)));
}

TEST(Capacity, ARequestThatCanNeverFitCostsNoHistory) {
  Rig rig(small_store());
  const auto id = rig.append({"kept"}).front();
  publish(rig, whole_batch, 1s);
  const auto refusal = refusal_of([&] { rig.append(noise(1, 4 * MiB)); });
  ASSERT_TRUE(refusal);
  EXPECT_THAT(refusal.value().what(), HasSubstr("send less at once"));
  EXPECT_TRUE(rig.is_stored(id));
  rig.run(&Engine::check_writable);
}

TEST(Capacity, LargeRequestsPassWithinTheCapAgainAfterAPeak) {
  Rig rig(Options{.max_size = 16 * MiB, .sinks = {{"cloud"}}});
  fill(rig, alarms, Code::database_capacity, 20'000);
  publish(rig, whole_batch, 10s);
  rig.run_chores_for(1min);
  for (std::uint32_t round = 0; round < 12; ++round) {
    rig.append(noise(1, 3 * MiB, round));
    EXPECT_LE(size_of_files(rig), rig.options.max_size);
    publish(rig, whole_batch, 1s);
    rig.run_chores_for(2s);
  }
}

TEST(Capacity, MinFreeRefusesGrowthButNotRoomInsideTheFile) {
  Rig rig(Options{.max_size = 16 * MiB, .sinks = {{"cloud"}}});
  rig.append(noise(1000, 2000));
  rig.options.min_free = std::size_t{1} << 60;
  rig.restart();
  const auto size = size_of_files(rig);
  fill(rig, readings, Code::disk_headroom);
  publish(rig, whole_batch, 10s);
  EXPECT_THAT(fill(rig, readings, Code::disk_headroom), testing::SizeIs(testing::Gt(1000)));
  EXPECT_LE(size_of_files(rig), size);
}

TEST(Capacity, DedupeKeysAloneCannotFillASmallStore) {
  Rig rig(Options{.max_size = 1 * MiB, .sinks = {{"cloud"}}});
  for (std::uint64_t round = 0; round < 200; ++round) {
    Append request;
    for (std::uint64_t i = 0; i < 200; ++i) {
      add_message(request, readings, "1", "");
      request.dedupe_keys.emplace_back(Hash128{(round * 200 + i + 1) * 0x9E3779B97F4A7C15, round});
    }
    rig.submit(std::move(request));
    publish(rig, whole_batch, 1s);
    rig.run_chores_for(2s);
  }
  EXPECT_LT(rig.run(&Engine::status).dedupe_window, 24h);
}

TEST(Capacity, ASinkThatRejectsEverythingInItsOwnWordsStaysWithinTheCap) {
  Rig rig(Options{.max_size = 1 * MiB, .sinks = {{"cloud"}}});
  const auto accepted = fill(rig, alarms, Code::database_capacity, 100).size();
  publish(rig, one_message, 1h, [](const Batch& batch) {
    return Verdict{Outcome::rejected, "HTTP 400", batch.tickets.front().id.text() + std::string(500, '!')};
  });
  EXPECT_EQ(rig.status().counters.dead, accepted);
  EXPECT_LE(size_of_files(rig), rig.options.max_size);
  const auto dead = rig.list({.dead = true});
  EXPECT_THAT(dead.front().standings.front().error, HasSubstr(dead.front().id.text()));
  EXPECT_EQ(dead.back().standings.front().error, "HTTP 400: the reply was not kept, as the store is full");
}

TEST(Capacity, AnOverfullStoreDeliversAMessageRequeuedAheadOfItsKeysChain) {
  Rig rig(SinkPolicy{.name = "cloud", .dead_blocks_key = false});
  const Payloads payloads = noise(100, 100 * KiB);
  const auto ids = rig.append(payloads, readings, "pump");
  rig.settle(rig.claim(one_message), http_400);
  rig.settle(rig.claim(one_message), http_500);
  rig.options.max_size = 4 * MiB;
  rig.restart();
  rig.run([&](Engine& engine) { engine.requeue("cloud", {ids.data(), 1}); });
  EXPECT_EQ(publish(rig, whole_batch, 1min).delivered, payloads);
}

TEST(Capacity, DroppedMessagesGiveUpTheirRoomEvenIfHistoryMayNot) {
  Options options = small_store({{.name = "cloud", .max_backlog = {.messages = 5, .drops_oldest = true}}});
  options.cleanup.evict_early = false;
  Rig rig(options);
  const auto delivered = rig.append({"history"}).front();
  publish(rig, whole_batch, 1s);
  for (std::uint32_t round = 0; round < 300; ++round) {
    rig.append(noise(1, 50'000, round));
    rig.run(&Engine::run_chores);
  }
  EXPECT_EQ(rig.status().counters.dropped_total, 295U);
  EXPECT_TRUE(rig.is_stored(delivered));
}

TEST(Forecast, CountsABacklogButNotHistory) {
  Rig rig(Options{.max_size = 64 * MiB, .sinks = {{"cloud"}}});
  const auto run_for_two_minutes = [&](bool delivers) {
    for (std::uint32_t second = 0; second < 120; ++second) {
      rig.append(noise(100, 500, second));
      if (delivers) publish(rig, whole_batch, 1s);
      rig.advance(1s);
    }
    return rig.run(&Engine::status);
  };
  EXPECT_FALSE(run_for_two_minutes(true).seconds_until_full);
  // 50 kB a second compress to about 27, and 51 MB are left.
  EXPECT_NEAR(run_for_two_minutes(false).seconds_until_full.value_or(0), 1850, 350);
}

TEST(Repacking, FreesSegmentsThatAFewDeadLettersPin) {
  Rig rig(SinkPolicy{"cloud"});
  Payloads payloads = noise(20'000, 200);
  for (std::size_t i = 7; i < payloads.size(); i += 500) payloads[i] = "bad" + std::to_string(i);
  const auto ids = rig.append(payloads);
  publish(rig, whole_batch, 1min, poisoned(http_400));
  const auto before = used_bytes(rig);
  const Payloads dead = dead_letters(rig);
  ASSERT_EQ(dead.size(), 40U);

  rig.run_chores_for(23h);
  EXPECT_TRUE(rig.is_stored(ids[8]));
  rig.run_chores_for(30h);
  rig.restart();
  EXPECT_LT(used_bytes(rig), before / 10);
  EXPECT_FALSE(rig.is_stored(ids[8]));
  EXPECT_EQ(dead_letters(rig), dead);
  rig.run([&](Engine& engine) { engine.requeue("cloud", {&ids[507], 1}); });
  const Batch batch = rig.claim(whole_batch);
  EXPECT_THAT(payloads_of(batch), ElementsAre("bad507"));
  EXPECT_THAT(ids_of(batch), ElementsAre(ids[507]));
}

TEST(Repacking, LetsABusyTopicPassAnothersBacklog) {
  Rig rig(small_store({{"fast", {"readings"}}, {"down", {"alarms"}}}));
  Payloads waiting;
  for (std::uint32_t round = 0; round < 200; ++round) {
    rig.append({waiting.emplace_back("alarm" + std::to_string(round))}, alarms);
    rig.append(noise(100, 1000, round));
    publish(rig, whole_batch, 1s);
  }
  rig.sink = 1;
  EXPECT_EQ(publish(rig, whole_batch, 1s).delivered, waiting);
}

TEST(Repacking, KeepsATrickleWithinThreeTenthsOfItsPayload) {
  Rig rig(SinkPolicy{"cloud"});
  loadgen::EventSource events(1);
  std::size_t bytes = 0;
  for (int i = 0; i < 30'000; ++i) {
    std::string event;
    events.append(event);
    bytes += event.size();
    rig.append({event});
    rig.advance(1s);
  }
  RecordProperty("thousandths", static_cast<int>(used_bytes(rig) * 1000 / bytes));
  EXPECT_LE(used_bytes(rig), bytes * 3 / 10);
}

}  // namespace
}  // namespace outbox::store
