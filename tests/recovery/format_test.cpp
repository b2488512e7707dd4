// format_1.db is a backup from the first release. Every later one must read it, so it is never made again. When a new
// format version is released, store a fixture of that too:
//
//   build/release/recovery_tests --gtest_also_run_disabled_tests --gtest_filter='*MakesAFixture'
#include "e2e_delivery/common.hpp"
#include "store/sql/schema.hpp"

namespace outbox::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view config = R"(
[topics.ordered]
number_sequences = true
[sinks.default]
type = "pull"
[sinks.archive]
type = "pull"
topics = ["ordered"]
)";
const Headers once{{"Idempotency-Key", "once"}}, pump{{"Outbox-Ordering-Key", "pump"}};
const std::string binary("\0\xFF\r\n", 4);

std::string fixture(std::int64_t version) { return fmt::format(FIXTURES "/format_{}.db", version); }

void settle_next(const TestAgent& agent, std::string_view outcome) {
  const Json message = agent.admin_post("/v1/sinks/default/claim", R"({"max":1})").json()["messages"][0];
  agent.admin_post("/v1/sinks/default/settle",
                   fmt::format(R"({{"results":[{{"id":{},"lease_token":{},"outcome":"{}","error":"no such pump"}}]}})",
                               message["id"].raw(), message["lease_token"].raw(), outcome));
}

TEST(Format, DISABLED_MakesAFixture) {
  const AgentProcess agent(config);
  agent.post("/ingest", "\"delivered\"", once);
  settle_next(agent, "delivered");
  agent.post("/ingest/ordered", "\"dead\"", pump);
  settle_next(agent, "rejected");
  agent.post("/ingest/ordered", "\"blocked\"", pump);
  agent.post_lines("/ingest", json_lines(1500));
  agent.post("/ingest/files", binary,
             {{"Content-Type", "image/png"}, {"Outbox-Priority", "5"}, {"Outbox-Meta-Site", "north"}});
  agent.admin_post("/v1/sinks/archive/pause");
  const auto request = fmt::format(R"({{"path":"{}"}})", fixture(store::format_version));
  EXPECT_EQ(agent.admin_post("/v1/backup", request).status, 200);
}

class FormatOne : public testing::Test {
 protected:
  FormatOne() {
    EXPECT_EQ(agent.stop(), 0);
    fs::copy_file(fixture(1), database, fs::copy_options::overwrite_existing);
  }

  void expect_everything() const {
    EXPECT_EQ(agent.admin_post("/v1/verify", "{}").json()["repaired_counters"].integer(), 0);
    EXPECT_EQ(agent.status()["sinks"]["archive"]["state"].text(), "paused");
    const Response repeat = agent.post("/ingest", "\"delivered\"", once);
    EXPECT_EQ(repeat.outcome(), "202 duplicate");
    EXPECT_EQ(payload_of(agent.message(repeat.id())), "\"delivered\"");
    EXPECT_EQ(dead_letters(agent)[0]["error"].text(), "no such pump");
    const Json urgent = agent.admin_get("/v1/sinks/default/messages?topic=files").json()["messages"][0];
    EXPECT_THAT(agent.message(urgent["id"].text()).raw(), testing::AllOf(HasSubstr("image/png"), HasSubstr("north")));
    EXPECT_EQ(agent.message(agent.post("/ingest/ordered", "\"new\"", pump).id())["sequence"].integer(), 3);

    Texts backlog = lines_of(json_lines(1500));
    backlog.insert(backlog.begin(), binary);
    EXPECT_EQ(agent.take_payloads(), backlog);
    agent.admin_post("/v1/sinks/default/dead/requeue", R"({"all":true})");
    agent.admin_post("/v1/sinks/archive/resume");
    for (const char* sink : {"default", "archive"}) {
      EXPECT_THAT(agent.take_payloads(sink), ElementsAre("\"dead\"", "\"blocked\"", "\"new\""));
    }
  }

  AgentProcess agent{config};
  const std::string database = agent.data_dir + "/outbox.db";
};

TEST_F(FormatOne, Opens) {
  agent.start();
  expect_everything();
  EXPECT_THAT(agent.status()["storage"]["incidents"].items(), IsEmpty());
}

// Salvage finds tables where a new database has them, which a change of the schema could upset.
TEST_F(FormatOne, CanBeSalvaged) {
  File(database, O_WRONLY).write_at(0, std::string(store::page_bytes, '\0'));
  agent.start();
  expect_everything();
  EXPECT_EQ(agent.status()["storage"]["incidents"][0]["recovered_messages"].integer(), 1503);
}

}  // namespace
}  // namespace outbox::test
