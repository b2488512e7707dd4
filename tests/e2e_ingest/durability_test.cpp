#include <gmock/gmock.h>
#include <sqlite3.h>

#include "e2e_ingest/faulty_disk.hpp"
#include "support/agent.hpp"

namespace outbox::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Headers keyed{{"Idempotency-Key", "k"}};

class Durability : public testing::Test {
 protected:
  void TearDown() override { disk.release_syncs(); }

  Wire begin_post(std::string_view body, const Headers& headers = {}) const {
    Wire wire(agent.ingest_address);
    wire.send(format_request("POST", "/ingest", body, headers));
    return wire;
  }

  // The agent has one shard, so once this returns it has done all that it was given before.
  void let_the_shard_catch_up() const {
    Wire wire(agent.ingest_address);
    for (int turn = 0; turn < 3; ++turn) EXPECT_EQ(wire.round_trip(format_request("GET", "/health")).status, 200);
  }

  // A commit may sync more than once, so this stops at each sync and looks for a reply.
  bool acknowledges_only_after_the_sync() {
    disk.hold_syncs();
    Wire producer = begin_post("reading");
    int syncs_without_a_reply = 0;
    while (eventually([&] { return disk.is_holding_a_sync() || producer.has_input(); })) {
      let_the_shard_catch_up();
      if (producer.has_input()) break;
      ++syncs_without_a_reply;
      disk.pass_one_sync();
    }
    const bool sync_is_outstanding = disk.is_holding_a_sync() || disk.has_unsynced_writes;
    const long syncs_at_reply = disk.syncs_begun;
    disk.release_syncs();
    EXPECT_EQ(producer.read_response().outcome(), "202 queued");
    // A store that replied early may not have begun its sync yet. This waits for it to finish.
    agent.status();
    return syncs_without_a_reply > 0 && !sync_is_outstanding && disk.syncs_begun == syncs_at_reply;
  }

  FaultyDisk disk;
  EmbeddedAgent agent{"storage.keep_delivered = '1m'"};
};

TEST_F(Durability, NoAcknowledgementIsWrittenBeforeItsSyncReturns) {
  for (int message = 0; message < 3; ++message) EXPECT_TRUE(acknowledges_only_after_the_sync()) << message;
}

TEST_F(Durability, TheCheckAboveCatchesAStoreThatDoesNotSync) {
  FaultyDisk::sabotage_synchronous();
  agent.start();
  EXPECT_FALSE(acknowledges_only_after_the_sync());
}

TEST_F(Durability, AKeyThatComesTwiceInOneCommitIsOneMessageAndBothWaitForTheSync) {
  // Only the first commit syncs twice. The blocker keeps the store busy, so that the twins queue up together.
  ASSERT_EQ(agent.post("/ingest", "[0]").status, 202);
  disk.hold_syncs();
  Wire blocker = begin_post("blocker");
  ASSERT_TRUE(eventually([&] { return disk.is_holding_a_sync(); }));
  Wire first = begin_post("twin", keyed), second = begin_post("twin", keyed);
  let_the_shard_catch_up();
  disk.pass_one_sync();
  ASSERT_EQ(blocker.read_response().status, 202);

  ASSERT_TRUE(eventually([&] { return disk.is_holding_a_sync(); }));
  let_the_shard_catch_up();
  EXPECT_FALSE(first.has_input() || second.has_input());
  disk.pass_one_sync();
  const Response one = first.read_response(), other = second.read_response();
  disk.release_syncs();
  EXPECT_THAT((std::array{one.outcome(), other.outcome()}),
              testing::UnorderedElementsAre("202 queued", "202 duplicate"));
  EXPECT_EQ(one.id(), other.id());
  EXPECT_THAT(agent.take_payloads(), ElementsAre("[0]", "blocker", "twin"));
}

TEST_F(Durability, AKeyOutlivesItsMessageAndARestart) {
  const auto id = agent.post("/ingest", "[1]", keyed).id();
  ASSERT_THAT(agent.take_payloads(), ElementsAre("[1]"));
  for (int minute = 0; minute < 10; ++minute) agent.advance(1min);
  ASSERT_EQ(agent.admin_get("/v1/messages/" + id).status, 404);
  agent.start();
  const Response again = agent.post("/ingest", "[1]", keyed);
  EXPECT_EQ(again.outcome(), "202 duplicate");
  EXPECT_EQ(again.id(), id);
  EXPECT_NE(agent.post("/ingest", "[2]").id(), id);
  EXPECT_THAT(agent.take_payloads(), ElementsAre("[2]"));
}

TEST_F(Durability, AKeyWhoseCommitFailedIsNotRemembered) {
  disk.write_result = SQLITE_IOERR_WRITE;
  ASSERT_EQ(agent.post("/ingest", "[1]", keyed).outcome(), "503 store_failed");
  disk.write_result = 0;
  agent.advance(5s);
  // It takes the place that the failed message had, which must not make the key look stored.
  ASSERT_EQ(agent.post("/ingest", "[2]", {{"Idempotency-Key", "another"}}).outcome(), "202 queued");
  EXPECT_EQ(agent.post("/ingest", "[1]", keyed).outcome(), "202 queued");
  EXPECT_EQ(agent.post("/ingest", "[1]", keyed).outcome(), "202 duplicate");
  EXPECT_THAT(agent.take_payloads(), ElementsAre("[2]", "[1]"));
}

TEST_F(Durability, FailedWritesAreRefusedUntilTheDiskRecovers) {
  for (const auto& [error, outcome] :
       {std::pair(SQLITE_IOERR_WRITE, "503 store_failed"), std::pair(SQLITE_FULL, "503 disk_headroom")}) {
    ASSERT_EQ(agent.post("/ingest", "[1]").status, 202);
    disk.write_result = error;
    const Response refused = agent.post_lines("/ingest", "[2]\n[3]");
    EXPECT_EQ(refused.outcome(), outcome);
    EXPECT_NE(refused.header("Retry-After"), "");
    for (int look = 0; look < 3; ++look) {
      EXPECT_EQ(agent.get("/ready").outcome(), outcome);
      EXPECT_EQ(agent.get("/health").outcome(), "200 ok");
      EXPECT_EQ(agent.status()["storage"]["state"].text(), "failing");
      agent.advance(5s);
    }

    disk.write_result = 0;
    agent.advance(5s);
    EXPECT_EQ(agent.get("/ready").outcome(), "200 ok");
    EXPECT_EQ(agent.post("/ingest", "[4]").status, 202);
    EXPECT_EQ(agent.count("pending"), 2);
    EXPECT_THAT(agent.take_payloads(), ElementsAre("[1]", "[4]"));
  }
}

TEST_F(Durability, NothingIsAcknowledgedOnceTheDataDirectoryIsGone) {
  std::filesystem::remove_all(agent.data_dir);
  const Response refused = agent.post("/ingest", "[1]");
  EXPECT_EQ(refused.outcome(), "503 store_failed");
  EXPECT_THAT(refused.body, HasSubstr("deleted"));
}

void post_with_a_failing_sync(const Scratch& scratch) {
  // This process will not get to clean up after itself.
  setenv("TMPDIR", scratch.path().c_str(), 1);
  FaultyDisk disk;
  const EmbeddedAgent agent;
  disk.fails_syncs = true;
  // A reply of any kind would get here.
  if (agent.post("/ingest", "[1]").status != 0) std::_Exit(0);
}

TEST(DurabilityDeathTest, AFailedSyncEndsTheProcessWithoutAReply) {
  const Scratch scratch;
  EXPECT_EXIT(post_with_a_failing_sync(scratch), testing::ExitedWithCode(1), "a sync failed");
}

}  // namespace
}  // namespace outbox::test
