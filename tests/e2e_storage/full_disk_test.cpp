// Another program fills the filesystem while a backlog waits.
#include <fmt/ranges.h>
#include <sched.h>
#include <sys/mount.h>

#include "filling.hpp"

namespace outbox::test {
namespace {

constexpr std::string_view lines = "format = 'ndjson'";

// The agent's data directory is a real filesystem of 24 MiB, which only this process and its children can see.
class FullDisk : public testing::Test {
 protected:
  void SetUp() override {
    if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
      GTEST_SKIP() << "mounting a small filesystem needs CAP_SYS_ADMIN";
    }
    receiver.emplace(Receiver::Script(), ReceiverOptions{.starts_down = true});
    agent.emplace();
    agent->stop();
    ASSERT_EQ(mount("tmpfs", agent->data_dir.c_str(), "tmpfs", 0, "size=24m,mode=0700"), 0);
  }
  void TearDown() override {
    if (agent) umount2(agent->data_dir.c_str(), MNT_DETACH);
  }

  void start(std::string_view sink_settings) {
    agent->start("[storage]\nmin_free = '1MiB'\n" + http_sink(receiver->url(), sink_settings));
  }
  // To the last block, and again after a restart has freed the small files.
  void fill_disk() const {
    std::ofstream file(agent->data_dir + "/another-program", std::ios::app);
    for (const std::string block(4096, 'x'); file;) file << block << std::flush;
    EXPECT_EQ(std::filesystem::space(agent->data_dir).available, 0U);
  }
  void expect_refusal(Producer& producer) const {
    const Response refusal = producer.fill();
    EXPECT_EQ(refusal.outcome(), "503 disk_headroom");
    EXPECT_NE(refusal.header("Retry-After"), "");
    EXPECT_EQ(agent->get("/ready").outcome(), "503 disk_headroom");
  }

  std::optional<Receiver> receiver;
  std::optional<AgentProcess> agent;
};

TEST_F(FullDisk, RefusesThenDrainsWithoutResendingAndAcceptsAgain) {
  start(lines);
  Producer producer(*agent);
  for (int i = 0; i < 200; ++i) ASSERT_EQ(producer.post().status, 202);
  fill_disk();
  expect_refusal(producer);

  receiver->come_up();
  ASSERT_TRUE(drains(*agent, producer));
  EXPECT_TRUE(eventually([&] { return agent->get("/ready").status == 200; }));
  // Twice what the filesystem could hold.
  for (int i = 0; i < 1000; ++i) {
    ASSERT_EQ(producer.post().status, 202);
    if (i % 20 == 0) {
      ASSERT_TRUE(drains(*agent, producer));
    }
  }
  ASSERT_TRUE(drains(*agent, producer));
  EXPECT_TRUE(arrived_once_each(*receiver, producer));
  EXPECT_EQ(agent->metric("outbox_commit_failures_total"), 0);
}

TEST_F(FullDisk, RestartsAfterAKillAndAfterAStop) {
  start(lines);
  Producer producer(*agent);
  for (int i = 0; i < 200; ++i) ASSERT_EQ(producer.post().status, 202);
  fill_disk();
  expect_refusal(producer);
  for (const bool kills : {true, false}) {
    kills ? agent->kill() : static_cast<void>(agent->stop());
    fill_disk();
    agent->start();
    expect_refusal(producer);
  }
  receiver->come_up();
  ASSERT_TRUE(drains(*agent, producer));
  EXPECT_TRUE(arrived_once_each(*receiver, producer));
  EXPECT_EQ(producer.post().status, 202);
}

TEST_F(FullDisk, BuriesAndDeletesWhenTheSinkRejectsEverything) {
  start("");
  receiver->set_script([](const Received& request) {
    return Reply{.status = 400, .body = fmt::format("no place for {} {:!<400}", request.number, "")};
  });
  Producer producer(*agent, 200);
  for (int i = 0; i < 40; ++i) ASSERT_EQ(producer.post().status, 202);
  fill_disk();
  expect_refusal(producer);

  receiver->come_up();
  ASSERT_TRUE(reaches(*agent, "dead", std::ssize(producer.acknowledged)));
  EXPECT_EQ(receiver->request_count(), producer.acknowledged.size());
  while (agent->count("dead") > 0) {
    const auto ids =
        fmt::format(R"({{"ids":["{}"]}})", fmt::join(dead_letters(*agent, "limit=1000").texts("id"), "\",\""));
    ASSERT_EQ(agent->admin_post("/v1/sinks/default/dead/delete", ids).status, 200);
  }
  EXPECT_EQ(producer.post().status, 202);
}

}  // namespace
}  // namespace outbox::test
