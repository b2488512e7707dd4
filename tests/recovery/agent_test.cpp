// Damage and backups, with the real binary.
#include <set>
#include <thread>

#include <sched.h>
#include <sys/mount.h>

#include "core/hash.hpp"
#include "e2e_delivery/common.hpp"
#include "store/sql/page.hpp"

namespace outbox::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;

void overwrite(const std::string& file, std::size_t offset, std::string_view bytes) {
  File(file, O_WRONLY).write_at(static_cast<off_t>(offset), bytes);
}

// Ten thousand messages, which do not compress, wait for a file sink that is paused.
class Backlog : public testing::Test {
 protected:
  Backlog() {
    EXPECT_EQ(agent.admin_post("/v1/sinks/default/pause").status, 200);
    for (std::uint64_t batch = 0; batch < 100; ++batch) {
      std::string lines;
      for (std::uint64_t number = batch * 100; number < batch * 100 + 100; ++number) {
        lines += *sent.insert(fmt::format("[{},{},{}]", number, hash64("a", number), hash64("b", number))).first + '\n';
      }
      EXPECT_EQ(agent.post_lines("/ingest", lines).status, 202);
    }
  }

  // In the middle of a sealed segment's payloads: a page that starts with the number of the next.
  std::size_t payload_page() const {
    const auto bytes = read_file(database);
    for (store::PageNumber number = 45;; ++number) {
      if (store::big_endian(&bytes.at(store::offset_of_page(number))) == number + 1)
        return store::offset_of_page(number);
    }
  }

  // Returns how many were lost.
  std::size_t expect_the_rest_to_arrive() {
    EXPECT_EQ(agent.admin_post("/v1/sinks/default/resume").status, 200);
    EXPECT_TRUE(eventually([&] {
      const Json sink = agent.status()["sinks"]["default"];
      return sink["pending"].text() == "0" && sink["leased"].text() == "0" && sink["retrying"].text() == "0";
    })) << agent.log();
    auto missing = sent;
    for (const auto& line : lines_of(out.read("out"))) {
      EXPECT_TRUE(sent.contains(line)) << line;
      missing.erase(line);
    }
    const Json storage = agent.status()["storage"];
    EXPECT_EQ(storage["startup_check"].text(), "recovered");
    EXPECT_EQ(storage["incidents"].items().size(), 1);
    EXPECT_EQ(storage["incidents"][0]["lost_messages"].integer(), missing.size());
    EXPECT_EQ(agent.metric("outbox_storage_lost_messages_total"), missing.size());
    EXPECT_TRUE(fs::exists(storage["incidents"][0]["set_aside"].text()));
    EXPECT_EQ(fs::status(database).permissions(), fs::perms(0600));
    EXPECT_EQ(agent.post("/ingest", "[1]").status, 202);

    agent.kill();
    agent.start();
    EXPECT_EQ(agent.status()["storage"]["startup_check"].text(), "ok");
    EXPECT_EQ(agent.status()["storage"]["incidents"].items().size(), 1);
    return missing.size();
  }

  const Scratch out;
  AgentProcess agent{file_sink(out / "out")};
  const std::string database = agent.data_dir + "/outbox.db";
  std::set<std::string> sent;
};

TEST_F(Backlog, SurvivesATruncatedWal) {
  agent.kill();
  fs::resize_file(database + "-wal", 200'000);
  agent.start();
  EXPECT_THAT(expect_the_rest_to_arrive(), AllOf(testing::Gt(0), testing::Lt(10'000)));
}

TEST_F(Backlog, SurvivesAZeroedPage) {
  ASSERT_EQ(agent.stop(), 0);
  overwrite(database, payload_page(), std::string(store::page_bytes, '\0'));
  agent.start();
  EXPECT_EQ(expect_the_rest_to_arrive(), 1024);
}

TEST_F(Backlog, SurvivesAFlippedPayloadByte) {
  ASSERT_EQ(agent.stop(), 0);
  const auto at = payload_page() + 1000;
  overwrite(database, at, std::string(1, static_cast<char>(read_file(database)[at] ^ 1)));
  agent.start();
  EXPECT_EQ(expect_the_rest_to_arrive(), 1024);
  EXPECT_EQ(agent.count("dead"), 1024);
  EXPECT_EQ(dead_letters(agent)[0]["class"].text(), "corrupt");
  EXPECT_EQ(agent.admin_post("/v1/sinks/default/dead/requeue", R"({"all":true})").json()["corrupt_skipped"].integer(),
            1024);
}

TEST_F(Backlog, SurvivesDamageThatVerifyFindsWhileProducersPost) {
  ASSERT_EQ(agent.stop(), 0);
  agent.start();
  overwrite(database, payload_page() + 1000, "damage");
  std::jthread producer([&](const std::stop_token& stop) {
    for (int number = 0; !stop.stop_requested() && number < 100'000; ++number) {
      EXPECT_EQ(agent.post("/ingest", *sent.insert(fmt::format("[{}]", number)).first).status, 202);
    }
  });
  EXPECT_EQ(agent.admin_post("/v1/verify", "{}").json()["ok"].text(), "false");
  producer = {};
  EXPECT_EQ(expect_the_rest_to_arrive(), 1024);
}

TEST_F(Backlog, StaysAsItIsWhileNoCopyCanBeMade) {
  ASSERT_EQ(agent.stop(), 0);
  agent.start();
  overwrite(database, payload_page() + 1000, "damage");
  // A directory in the draft's place stands for any reason why the copy cannot be written.
  fs::create_directories(database + ".salvaging/in-the-way");
  const Response refused = agent.admin_post("/v1/verify", "{}");
  EXPECT_EQ(refused.outcome(), "503 store_failed");
  EXPECT_THAT(refused.body, AllOf(HasSubstr("damaged"), HasSubstr("no salvaged copy")));
  EXPECT_EQ(agent.post("/ingest", "[1]").outcome(), "503 store_failed");
  EXPECT_EQ(agent.get("/health").status, 200);
  ASSERT_EQ(agent.stop(), 0);
  fs::remove_all(database + ".salvaging");
  agent.start();
  EXPECT_EQ(expect_the_rest_to_arrive(), 1024);
}

TEST_F(Backlog, SaysSoWhenTheDiskHasNoRoomForACopy) {
  if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
    GTEST_SKIP() << "mounting a small filesystem needs CAP_SYS_ADMIN";
  }
  ASSERT_EQ(agent.stop(), 0);
  overwrite(database, 200, "damage");
  const auto damaged = read_file(database);
  const auto mount_with = [&](unsigned long flags, std::size_t size) {
    return mount("tmpfs", agent.data_dir.c_str(), "tmpfs", flags, fmt::format("size={},mode=0700", size).c_str());
  };
  ASSERT_EQ(mount_with(0, damaged.size()), 0);
  File(database, O_WRONLY | O_CREAT).write(damaged);
  // Too little for the empty tables, for the messages, and for those and their WAL.
  for (const std::size_t room : {8'000, 200'000, 500'000}) {
    ASSERT_EQ(mount_with(MS_REMOUNT, damaged.size() + room), 0);
    const Finished run = run_outboxd(agent.launch);
    EXPECT_EQ(run.exit_code, 1);
    EXPECT_THAT(run.err, AllOf(HasSubstr("no room for a salvaged copy"), HasSubstr("outboxd export")));
    EXPECT_TRUE(read_file(database) == damaged);
    EXPECT_GE(fs::space(agent.data_dir).available, room - 4096);
  }
  ASSERT_EQ(mount_with(MS_REMOUNT, 1 << 30), 0);
  agent.start();
  EXPECT_EQ(expect_the_rest_to_arrive(), 0);
  EXPECT_EQ(agent.stop(), 0);
  umount2(agent.data_dir.c_str(), MNT_DETACH);
}

TEST_F(Backlog, SurvivesAWalThatIsDamagedUnderARunningAgent) {
  overwrite(database + "-wal", 200'000, std::string(fs::file_size(database + "-wal") - 200'000, 'x'));
  EXPECT_EQ(agent.admin_post("/v1/maintain", "{}").status, 200);
  EXPECT_LT(expect_the_rest_to_arrive(), 10'000);
}

TEST_F(Backlog, IsRestoredFromABackupThatWasMadeUnderWrites) {
  std::atomic<int> acknowledged = 0;
  std::jthread producer([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && agent.post("/ingest", fmt::format("[{}]", acknowledged.load())).status == 202) {
      ++acknowledged;
    }
  });
  ASSERT_TRUE(eventually([&] { return acknowledged > 10; }));
  const int before = acknowledged;
  ASSERT_EQ(agent.admin_post("/v1/backup", fmt::format(R"({{"path":"{}"}})", out / "backup.db")).status, 200);
  const int after = acknowledged;
  ASSERT_TRUE(eventually([&] { return acknowledged > after + 10; }));
  producer = {};

  // The worst case: the WAL that lies beside it has commits.
  agent.kill();
  fs::copy_file(out / "backup.db", database, fs::copy_options::overwrite_existing);
  agent.start();
  const auto pending = agent.count("pending");
  EXPECT_THAT(pending - 10'000, AllOf(testing::Ge(before), testing::Le(after + 1)));
  EXPECT_EQ(agent.admin_post("/v1/verify", "{}").json()["ok"].text(), "true");
  EXPECT_THAT(agent.status()["storage"]["incidents"].items(), IsEmpty());
  ASSERT_EQ(agent.admin_post("/v1/sinks/default/resume").status, 200);
  ASSERT_TRUE(reaches(agent, "delivered", pending));
  for (int number = 0; number < pending - 10'000; ++number) sent.insert(fmt::format("[{}]", number));
  const auto lines = lines_of(out.read("out"));
  EXPECT_TRUE(std::set(lines.begin(), lines.end()) == sent);
}

TEST(Restore, BesideTheEmptyWalOfACleanStopKeepsLaterMessagesThroughAKill) {
  AgentProcess agent;
  const auto backup = agent.scratch / "backup.db";
  ASSERT_EQ(agent.post("/ingest", "[1]").status, 202);
  ASSERT_EQ(agent.admin_post("/v1/backup", fmt::format(R"({{"path":"{}"}})", backup)).status, 200);
  ASSERT_EQ(agent.post("/ingest", "[2]").status, 202);
  ASSERT_EQ(agent.stop(), 0);
  fs::copy_file(backup, agent.data_dir + "/outbox.db", fs::copy_options::overwrite_existing);
  agent.start();
  ASSERT_EQ(agent.post("/ingest", "[3]").status, 202);
  agent.kill();
  agent.start();
  EXPECT_THAT(agent.take_payloads(), ElementsAre("[1]", "[3]"));
  EXPECT_THAT(agent.status()["storage"]["incidents"].items(), IsEmpty());
}

TEST(Damage, AFileOfNoiseIsSetAside) {
  AgentProcess agent;
  ASSERT_EQ(agent.stop(), 0);
  const std::string noise(10'000, 'x');
  std::ofstream(agent.data_dir + "/outbox.db") << noise;
  agent.start();
  EXPECT_EQ(read_file(agent.status()["storage"]["incidents"][0]["set_aside"].text()), noise);
  EXPECT_EQ(agent.post("/ingest", "[1]").status, 202);
  EXPECT_THAT(agent.take_payloads(), ElementsAre("[1]"));
}

TEST(Damage, ABatchInFlightAndAWaitingClaimOutliveARecovery) {
  std::atomic<bool> hangs = true;
  const Receiver receiver([&](const Received&) { return hangs ? Reply::hang() : Reply(); });
  const AgentProcess agent(http_sink(receiver.url(), "topics = ['pushed']\ntimeout = '1s'") +
                           "[sinks.workers]\ntype = 'pull'\ntopics = ['pulled']");
  Wire worker(agent.admin_address);
  worker.send(format_request("POST", "/v1/sinks/workers/claim", R"({"wait":"20s"})",
                             {{"Authorization", "Bearer " + agent.token}}));
  ASSERT_EQ(agent.post("/ingest/pushed", "[1]").status, 202);
  ASSERT_TRUE(eventually([&] { return receiver.request_count() > 0; }));
  // A table that no commit has touched, and so is not in the WAL.
  overwrite(agent.data_dir + "/outbox.db", store::offset_of_page(15) + 100, "damage");
  EXPECT_EQ(agent.admin_post("/v1/verify", "{}").json()["ok"].text(), "false");

  hangs = false;
  ASSERT_EQ(agent.post("/ingest/pulled", "[2]").status, 202);
  EXPECT_EQ(payload_of(worker.read_response().json()["messages"][0]), "[2]");
  EXPECT_TRUE(reaches(agent, "delivered", 1));
}

TEST(Damage, AFileWithoutChecksumsIsRefusedAndNotTakenForDamaged) {
  AgentProcess agent;
  ASSERT_EQ(agent.stop(), 0);
  const auto database = agent.data_dir + "/outbox.db";
  auto bytes = read_file(database);
  bytes[20] = 0;  // the bytes reserved in each page
  for (auto end = store::page_bytes; end <= bytes.size(); end += store::page_bytes) {
    bytes.replace(end - store::checksum_bytes, store::checksum_bytes, store::checksum_bytes, '\0');
  }
  overwrite(database, 0, bytes);
  const Finished run = run_outboxd(agent.launch);
  EXPECT_EQ(run.exit_code, 1);
  EXPECT_THAT(run.err, HasSubstr("no checksums"));
  EXPECT_TRUE(read_file(database) == bytes);
}

TEST(Damage, ANewerFileStaysUntouchedEvenIfItIsDamaged) {
  AgentProcess agent;
  ASSERT_EQ(agent.post("/ingest", "[1]").status, 202);
  ASSERT_EQ(agent.stop(), 0);
  const auto database = agent.data_dir + "/outbox.db";
  auto bytes = read_file(database);
  store::put_big_endian(&bytes[store::file_header::user_version], 2);
  store::stamp_page(bytes.data(), 1);
  for (const std::size_t damaged_at : {5000, 200}) {
    bytes[damaged_at] ^= 1;
    overwrite(database, 0, bytes);
    const Finished run = run_outboxd(agent.launch);
    EXPECT_EQ(run.exit_code, 1);
    EXPECT_THAT(run.err, HasSubstr("newer outboxd"));
    EXPECT_TRUE(read_file(database) == bytes);
  }
}

}  // namespace
}  // namespace outbox::test
