// The operator's long calls.
#include <map>
#include <set>

#include "delivery.hpp"
#include "store/log/part_codec.hpp"

namespace outbox::store {
namespace {

Change replay(Rig& rig, const Replay& which) {
  return run_steps(rig, [&](Engine& engine, Position start) { return engine.replay(rig.sink_name(), which, start); });
}

Change move(Rig& rig, std::string_view from, std::string_view to) {
  HeldKeys held;
  return run_steps(rig, [&](Engine& engine, Position start) { return engine.move(from, to, start, held); });
}

// Changes the stopped store behind the engine's back.
void tamper(Rig& rig, const auto& change) {
  rig.engine.reset();
  {
    Database database(rig.options.file);
    database.start_writing();
    change(database);
  }
  rig.restart();
}

TEST(Replay, SendsOnlyWhatThatSinkWasDeliveredInTheRange) {
  Rig rig(Options{.sinks = {{"cloud"}, {"other"}}});
  rig.append({"too early"});
  rig.advance(1h);
  const WallTime since = rig.wall_time;
  const Payloads wanted = numbered("reading", 20'000);
  const auto ids = rig.append(wanted);
  rig.append({"another topic"}, {"logs"});
  const auto bad = rig.append({"bad and deleted", "bad and kept"});
  publish(rig, whole_batch, 1s, poisoned(http_400));
  rig.run([&](Engine& engine) { engine.delete_dead("cloud", {bad.data(), 1}); });
  rig.append({"still waiting"});

  EXPECT_EQ(replay(rig, {since, rig.wall_time, "readings", 7}).changed, wanted.size());
  rig.run_chores_for(100h);
  rig.restart();
  const Batch first = rig.claim(one_message);
  EXPECT_EQ(first.tickets.front().id, ids.front());
  EXPECT_EQ(first.tickets.front().replay, 7U);
  rig.settle(first, {Outcome::released});
  Payloads expected = wanted;
  expected.emplace_back("still waiting");
  EXPECT_EQ(publish(rig, whole_batch, 1s).delivered, expected);
  EXPECT_EQ(rig.run(&Engine::status).sinks[1].counters.pending, wanted.size() + 5);
}

TEST(Move, TakesBacklogAndDeadLettersToARenamedSink) {
  Rig rig(SinkPolicy{"old"});
  const auto blocked = rig.append({"bad", "behind it"}, {"readings"}, "pump");
  publish(rig, whole_batch, 1s, poisoned(http_400));
  const Payloads payloads = numbered("reading", 3000);
  const auto ids = rig.append(payloads);
  rig.options.sinks = {{"new"}};
  rig.restart();

  const Change change = move(rig, "old", "new");
  EXPECT_EQ(std::pair(change.changed, change.dead), std::pair(3001UL, 1UL));
  ASSERT_EQ(rig.run(&Engine::status).sinks.size(), 1U);
  EXPECT_EQ(publish(rig, whole_batch, 1s).delivered, payloads);
  const MessageView view = rig.run([&](Engine& engine) { return engine.look_up(ids.back()); });
  ASSERT_EQ(view.standings.size(), 1U);
  EXPECT_EQ(view.standings.front().sink, "new");
  rig.run([&](Engine& engine) { engine.requeue("new", blocked); });
  EXPECT_THAT(publish(rig, whole_batch, 1s).delivered, ElementsAre("bad", "behind it"));
}

TEST(Move, SendsNothingTwiceToASinkThatTakesTheSameTopic) {
  Rig rig(Options{.sinks = {{"to", {"shared"}}, {"from"}}});
  rig.append({"delivered"}, {"shared"});
  publish(rig, whole_batch, 1s);
  rig.append({"waiting"}, {"shared"});
  rig.append({"only its own"});
  EXPECT_EQ(move(rig, "from", "to").changed, 3U);
  EXPECT_THAT(publish(rig, whole_batch, 1s).delivered, ElementsAre("waiting", "only its own"));
}

TEST(Move, LeavesAKeyThatIsInFlightWhole) {
  Rig rig(Options{.sinks = {{"from"}, {"to", {"other"}}}});
  const Payloads ordered = numbered("ordered", 3000);
  rig.append(ordered, {"readings"}, "pump");
  rig.append({"free"});
  const Batch leased = rig.claim(one_message);
  const Change first = move(rig, "from", "to");
  EXPECT_EQ(std::pair(first.changed, first.left), std::pair(1UL, 3000UL));
  rig.settle(leased, http_500);
  EXPECT_EQ(move(rig, "from", "to").changed, 3000U);
  rig.sink = 1;
  Payloads delivered = publish(rig, whole_batch, 1s).delivered;
  EXPECT_EQ(std::erase(delivered, "free"), 1U);
  EXPECT_EQ(delivered, ordered);
}

TEST(Purge, AndReplayReachWhatWasNotWorthRepacking) {
  Rig rig(SinkPolicy{"cloud"});
  const auto ids = rig.append(numbered("reading", 1024));
  rig.settle(rig.claim({.max_messages = 50}));
  rig.run_chores_for(48h);
  EXPECT_EQ(replay(rig, {{}, rig.wall_time, "", 1}).changed, 50U);
  rig.settle(rig.claim({.max_messages = 50}));
  rig.run_chores_for(48h);
  EXPECT_EQ(run_steps(rig, [&](Engine& engine, Position) { return engine.purge(rig.now()); }).changed, 50U);
  EXPECT_FALSE(rig.is_stored(ids.front()));
}

TEST(Discard, IsOnlyForOrphansAndFreesTheirRoom) {
  Rig rig(SinkPolicy{"old"});
  rig.append(noise(5000, 500));
  const auto discard = [](Engine& engine, Position start) { return engine.discard("old", start); };
  EXPECT_THROW(run_steps(rig, discard), Refusal);
  rig.options.sinks = {{"new"}};
  rig.restart();
  const auto before = used_bytes(rig);
  EXPECT_EQ(run_steps(rig, discard).changed, 5000U);
  EXPECT_EQ(run_steps(rig, [&](Engine& engine, Position) { return engine.purge(rig.now()); }).changed, 5000U);
  EXPECT_LT(used_bytes(rig), before / 10);
}

TEST(Purge, TakesHistoryByAgeAndVacuumShrinksTheFile) {
  Rig rig(SinkPolicy{"cloud"});
  const auto old = rig.append(noise(100, 200 * KiB));
  publish(rig, whole_batch, 1s);
  rig.advance(2h);
  const auto recent = rig.append({"recent"});
  publish(rig, whole_batch, 1s);
  rig.append({"waiting"});
  const Instant until = rig.now() - 1h;
  EXPECT_GE(run_steps(rig, [&](Engine& engine, Position) { return engine.purge(until); }).changed, 99U);
  EXPECT_FALSE(rig.is_stored(old.front()));
  EXPECT_TRUE(rig.is_stored(recent.front()));

  const auto before = file_size(rig.options.file);
  while (rig.run(&Engine::vacuum) > 0) rig.append({"meanwhile"}, {.topic = "logs", .priority = 200});
  EXPECT_LT(file_size(rig.options.file), before / 8);
  rig.restart();
  EXPECT_EQ(publish(rig, whole_batch, 1s).delivered.front(), "waiting");
}

TEST(Verify, RepairsCountersWhileTheBacklogChanges) {
  Rig rig(SinkPolicy{"cloud"});
  rig.append(noise(40'000, 200));
  tamper(rig, [](Database& database) { database.run("UPDATE sink SET pending = pending + 5, dead = 3"); });
  Verification found;
  std::size_t expected = 40'000;
  while (!found.is_done) {
    rig.run([&](Engine& engine) { engine.verify(found); });
    expected += rig.append(numbered("more", 10)).size();
    expected -= rig.settle(rig.claim(whole_batch)).delivered.size();
  }
  EXPECT_EQ(found.repaired_counters, 2U);
  EXPECT_GE(found.messages, 40'000U);
  EXPECT_EQ(rig.status().counters.pending, expected);
  EXPECT_EQ(rig.status().counters.dead, 0U);
  EXPECT_EQ(verify(rig).repaired_counters, 0U);
}

TEST(Damage, MakesCorruptDeadLettersThatAreNeverSent) {
  for (const bool verifies_first : {false, true}) {
    Rig rig(SinkPolicy{"cloud"});
    const auto damaged = rig.append({"damaged"});
    rig.restart();
    const Payloads intact = numbered("intact", 3);
    rig.append(intact);
    tamper(rig, [](Database& database) { database.run("UPDATE part SET body = body || 'x' WHERE position = 0"); });
    if (verifies_first) {
      EXPECT_EQ(verify(rig).corrupt_messages, 1U);
      EXPECT_EQ(rig.status().counters.dead, 1U);
    }

    EXPECT_EQ(publish(rig, whole_batch, 1s).delivered, intact);
    const auto dead = rig.list({.dead = true});
    ASSERT_EQ(dead.size(), 1U);
    EXPECT_EQ(dead.front().id, damaged.front());
    EXPECT_EQ(dead.front().standings.front().dead_class, "corrupt");
    EXPECT_EQ(rig.run([&](Engine& engine) { return engine.requeue("cloud", damaged); }).corrupt_skipped, 1U);
    EXPECT_EQ(publish(rig, whole_batch, 1s).attempts, 0U);
    EXPECT_EQ(rig.run([&](Engine& engine) { return engine.delete_dead("cloud", damaged); }).changed, 1U);
  }
}

TEST(UnknownEncoding, PausesTheSinkAndLosesNothing) {
  Rig rig(SinkPolicy{"cloud"});
  const auto id = rig.append({"from a newer release"}).front();
  rig.restart();
  rig.append({"later"});
  const auto store_as = [&](Encoding encoding) {
    Segment segment(0, id.nonce);
    Append request;
    add_message(request, {.topic = "readings", .sinks = {0}}, "from a newer release", "");
    segment.messages = request.messages;
    segment.messages.records.front().ordering_key = {};
    PartCodec codec;
    const Part part = codec.pack(segment, {}, encoding);
    tamper(rig, [&](Database& database) {
      database.run("UPDATE part SET encoding = ?, checksum = ?, meta = ?, body = ? WHERE position = 0", part.encoding,
                   part.checksum, Blob{part.meta}, Blob{part.body});
    });
  };
  store_as(Encoding{3});
  EXPECT_EQ(publish(rig, whole_batch, 1s).attempts, 0U);
  EXPECT_EQ(verify(rig).corrupt_messages, 0U);
  EXPECT_EQ(rig.status().state, "paused");
  EXPECT_THAT(rig.status().health.last_error, testing::HasSubstr("newer outboxd"));

  store_as(Encoding::zstd);
  rig.control(&Engine::resume);
  EXPECT_THAT(publish(rig, whole_batch, 1s).delivered, ElementsAre("from a newer release", "later"));
}

// Keys keep their order, and every message its account, while a troubled backlog is dropped from and then moved.
TEST(Withdrawing, KeepsKeysInOrderAndCountsEveryMessage) {
  for (std::uint32_t seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    const SinkPolicy first{.name = "first", .max_backlog = {.messages = 20 + random() % 200, .drops_oldest = true}};
    Rig rig(Options{.max_size = 16 * MiB, .keep_delivered = 5s, .keep_dead = 20s, .sinks = {first}});
    std::map<std::string, int> last_seen;
    int accepted = 0;
    std::size_t delivered = 0;
    const auto receive = [&](const Batch& batch) {
      for (std::size_t i = 0; i < batch.messages.size(); ++i, ++delivered) {
        const int number = std::stoi(std::string(batch.messages.payload(i)));
        EXPECT_LT(std::exchange(last_seen[std::string(batch.messages.ordering_key(i))], number), number) << seed;
      }
      return Verdict{};
    };
    for (int step = 0; step < 60; ++step) {
      Append request;
      for (auto count = 1 + random() % 60; count > 0; --count) {
        add_message(request, {"readings"}, std::to_string(++accepted), std::to_string(random() % 5));
      }
      rig.submit(std::move(request));
      const Batch batch = rig.claim({.max_messages = 1 + random() % 30, .as_one = true, .several_per_key = true});
      rig.advance(1ms * (random() % 3000));
      rig.run(&Engine::run_chores);
      const auto roll = random() % 4;
      if (!batch.messages.empty()) rig.settle(batch, roll == 0 ? http_500 : roll == 1 ? http_400 : receive(batch));
    }
    const auto dropped_first = rig.status().counters.dropped_total;
    rig.options.sinks = {{"second"}};
    rig.restart();
    move(rig, "first", "second");
    rig.run_chores_for(1min);
    publish(rig, whole_batch, 1h, receive);
    EXPECT_EQ(delivered + dropped_first + rig.status().counters.dropped_total, accepted) << seed;
    EXPECT_EQ(verify(rig).repaired_counters, 0U) << seed;
  }
}

}  // namespace
}  // namespace outbox::store
