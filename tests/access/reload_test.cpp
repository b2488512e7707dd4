#include <csignal>
#include <future>
#include <list>

#include <sys/resource.h>

#include "access/common.hpp"
#include "app/config/config.hpp"

namespace outbox::test {
namespace {

const Receiver::Script hanging = [](const Received&) { return Reply::hang(); };

std::ptrdiff_t times_logged(const AgentProcess& agent, std::string_view words) {
  return std::ranges::count_if(lines_of(agent.log()), [&](const auto& line) { return line.find(words) != line.npos; });
}

// Posts 0, 1, 2 … under one ordering key and over one connection, until it is asked how many.
class Producer {
 public:
  Producer(const http::Address& address, const Identity& server, const std::string& key) : wire_(address, server) {
    sent_ = std::async(std::launch::async, [this, key] {
      for (; !done_; ++accepted) {
        const Response reply = wire_->round_trip(
            post_of(std::to_string(accepted), {{"Authorization", "Bearer steady"}, {"Outbox-Ordering-Key", key}}));
        ASSERT_EQ(reply.status, 202) << reply;
        // Keeps the backlog small enough to deliver one at a time.
        std::this_thread::sleep_for(1ms);
      }
    });
  }
  ~Producer() { done_ = true; }

  int finish() {
    done_ = true;
    sent_.wait();
    return accepted;
  }

  std::atomic<int> accepted = 0;

 private:
  TlsWire wire_;
  std::atomic<bool> done_ = false;
  std::future<void> sent_;
};

TEST(Reload, TwentyUnderLoadWithAHangingSinkABrokenFileAndANewCertificateFailNoRequest) {
  const Identity server;
  Receiver healthy, stuck(hanging);
  const auto toml = [&](int round) {
    return fmt::format("ingest.tokens = ['steady', 'round-{}']\ningest.tls = {}", round, server.toml()) +
           http_sink(healthy.url(), fmt::format("concurrency = {}", 2 + round), "healthy") +
           http_sink(stuck.url(), fmt::format("timeout = '{}m'", 10 + round), "stuck");
  };
  AgentProcess agent(toml(0));
  std::list<Producer> producers;
  for (const auto* key : {"a", "b", "c", "d"}) producers.emplace_back(agent.ingest_address, server, key);
  ASSERT_TRUE(eventually([&] { return stuck.request_count() > 0; }));

  for (int round = 1; round <= 20; ++round) {
    const bool is_broken = round == 7;
    if (round == 13) server.renew();
    // What hangs by then is cut off by the last reload.
    if (round == 20) stuck.set_script(answering(200));
    const auto text = toml(round) + (is_broken ? "concurency = 1" : "");
    if (round % 2 == 0) {
      ASSERT_EQ(reload(agent, text).outcome(), "200 reloaded");
    } else {
      agent.scratch.write("outboxd.toml", text);
      agent.process->signal(SIGHUP);
      ASSERT_TRUE(eventually([&] { return times_logged(agent, "reloaded") == round; }));
    }
    // A new connection meets the new certificate, and only the newest token. With no body, nothing is stored.
    TlsWire wire(agent.ingest_address, server);
    EXPECT_EQ(wire->round_trip(post_of("", bearer(fmt::format("round-{}", round)))).status, is_broken ? 401 : 400);
    const int before = producers.front().accepted;
    ASSERT_TRUE(eventually([&] { return producers.front().accepted > before + 2; }));
  }
  EXPECT_EQ(times_logged(agent, "did you mean 'concurrency'"), 1);

  int total = 0;
  for (Producer& producer : producers) total += producer.finish();
  ASSERT_TRUE(reaches(agent, "delivered", total, "healthy"));
  ASSERT_TRUE(reaches(agent, "delivered", total, "stuck"));
  // What was cut off was never answered, so each message is taken once, and in its key's order.
  for (const Receiver* receiver : {&healthy, &stuck}) {
    std::map<std::string, int> next;
    for (const Received& request : receiver->requests()) {
      if (request.status != 200) continue;
      ASSERT_EQ(request.body, std::to_string(next[request.header("Outbox-Ordering-Key")]++));
    }
  }
}

TEST(Reload, DisturbsOnlyTheSinksThatChanged) {
  const Receiver kept(hanging), wrong(hanging), right;
  AgentProcess agent(http_sink(kept.url(), "", "kept") + http_sink(wrong.url(), "", "fixed"));
  for (const auto* body : {"1", "2", "3"}) agent.post("/ingest", body, {{"Outbox-Ordering-Key", "k"}});
  ASSERT_TRUE(eventually([&] { return kept.request_count() == 1 && wrong.request_count() == 1; }));

  ASSERT_EQ(reload(agent, http_sink(right.url(), "", "fixed") + http_sink(kept.url(), "# a comment", "kept")).status,
            200);
  ASSERT_TRUE(reaches(agent, "delivered", 3, "fixed"));
  EXPECT_THAT(right.accepted_bodies(), ElementsAre("1", "2", "3"));
  EXPECT_EQ(kept.request_count(), 1);
  EXPECT_EQ(times_logged(agent, "sink kept: topics"), 1);
  agent.kill();
}

TEST(Reload, SeesASecretChangeInItsFile) {
  const Receiver receiver([](const Received& request) { return Reply{request.header("X-Key") == "new" ? 200 : 401}; });
  const Scratch files;
  const AgentProcess agent(
      http_sink(receiver.url(), fmt::format("headers.X-Key = '${{file:{}}}'", files.write("key", "old"))));
  agent.post("/ingest", reading);
  ASSERT_TRUE(circuit_opens(agent));
  files.write("key", "new\n");
  ASSERT_EQ(agent.admin_post("/v1/reload").status, 200);
  EXPECT_TRUE(reaches(agent, "delivered", 1));
}

TEST(Reload, ARemovedSinkIsOrphanedUntilItComesBackAsAnyType) {
  const Scratch files;
  const std::string other = "[sinks.other]\ntype = 'pull'\n";
  const AgentProcess agent(other + "[sinks.old]\ntype = 'pull'");
  agent.post("/ingest", "1");
  ASSERT_EQ(reload(agent, other).status, 200);
  agent.post("/ingest", "2");
  EXPECT_EQ(agent.status()["sinks"]["old"]["state"].text(), "orphaned");
  EXPECT_EQ(agent.count("pending", "old"), 1);

  ASSERT_EQ(reload(agent, other + file_sink(files / "out", "", "old")).status, 200);
  ASSERT_TRUE(reaches(agent, "delivered", 1, "old"));
  EXPECT_EQ(files.read("out"), "1\n");
}

TEST(Reload, EndsTheClaimsOfWorkersWhoseSinkIsNoLongerTheirs) {
  const Receiver receiver;
  const AgentProcess agent;
  Wire worker(agent.admin_address);
  worker.send(format_request("GET", "/health") +
              format_request("POST", "/v1/sinks/default/claim", R"({"wait":"5m"})", bearer(agent.token)));
  ASSERT_EQ(worker.read_response().status, 200);
  ASSERT_EQ(reload(agent, http_sink(receiver.url())).status, 200);
  agent.post("/ingest", reading);
  EXPECT_EQ(worker.read_response().body, R"({"messages":[]})");
  EXPECT_TRUE(reaches(agent, "delivered", 1));
}

TEST(Reload, ARevokedTokenEndsItsClaimAndItsUnfinishedCall) {
  const AgentProcess agent("sinks.default = { type = 'pull', tokens = ['old'] }");
  const auto claim = format_request("POST", "/v1/sinks/default/claim", R"({"wait":"5m"})", bearer("old"));
  Wire waiting(agent.admin_address), unfinished(agent.admin_address);
  ASSERT_EQ(waiting.round_trip(format_request("GET", "/health") + claim).status, 200);
  ASSERT_EQ(unfinished.round_trip(format_request("GET", "/health") + claim.substr(0, claim.size() - 1)).status, 200);
  ASSERT_EQ(reload(agent, "sinks.default = { type = 'pull', tokens = ['new'] }").status, 200);
  agent.post("/ingest", reading);
  EXPECT_EQ(waiting.read_response().body, R"({"messages":[]})");
  EXPECT_EQ(unfinished.round_trip("}").status, 401);
}

TEST(Reload, AnOldPublisherTakesNothingUnderTheNewPolicy) {
  const Scratch files;
  const AgentProcess agent(file_sink(files / "out", "batch.linger = '1h'"));
  agent.post("/ingest", "1");
  ASSERT_EQ(reload(agent, "sinks.default.type = 'pull'").status, 200);
  EXPECT_THAT(agent.take_payloads(), ElementsAre("1"));
}

TEST(Reload, AnOldPublisherSettlesThoughTheStoreFailsMeanwhile) {
  const Receiver right;
  Receiver wrong(hanging);
  const AgentProcess agent(http_sink(wrong.url()));
  for (const auto* body : {"1", "2"}) agent.post("/ingest", body, {{"Outbox-Ordering-Key", "k"}});
  ASSERT_TRUE(eventually([&] { return wrong.request_count() == 1; }));
  ASSERT_EQ(reload(agent, http_sink(right.url())).status, 200);

  const auto limit_files = [&](rlim_t size) {
    const rlimit limit{size, RLIM_INFINITY};
    ASSERT_EQ(prlimit(static_cast<pid_t>(agent.process->statistic("status", "\nPid:")), RLIMIT_FSIZE, &limit, nullptr),
              0);
  };
  // Room for the log, but not for a page of the store.
  limit_files(4 * KiB);
  wrong.go_down();
  ASSERT_TRUE(eventually([&] { return agent.log().find("\"level\":\"error\"") != std::string::npos; }));
  // A job gets a second try before it is refused, so this one ends after the settlement's.
  agent.admin_post("/v1/sinks/default/pause");
  limit_files(RLIM_INFINITY);
  ASSERT_TRUE(eventually([&] { return agent.admin_post("/v1/sinks/default/resume").status == 200; }));
  ASSERT_TRUE(reaches(agent, "delivered", 2));
  EXPECT_THAT(right.accepted_bodies(), ElementsAre("1", "2"));
}

TEST(Reload, TakesTopicsLimitsTokensAndTheLogLevel) {
  AgentProcess agent;
  ASSERT_EQ(reload(agent, R"(log_level = 'debug'
ingest.max_message_size = 20
admin.token = 'new-admin'
topics.t.priority = 3)")
                .body,
            R"({"status":"reloaded","needs_restart":[]})");
  EXPECT_EQ(agent.admin_get("/v1/status").status, 401);
  agent.token = "new-admin";
  EXPECT_EQ(agent.message(agent.post("/ingest/t", reading).id())["priority"].integer(), 3);
  EXPECT_EQ(agent.post("/ingest/t", std::string(21, '1')).status, 413);
  EXPECT_THAT(agent.log(), HasSubstr("POST /ingest/t 413"));
}

TEST(Reload, NamesWhatNeedsARestartAndWhatIsBroken) {
  const Identity server;
  const EmbeddedAgent agent("shards = 1");
  const Response reply = reload(agent, "shards = 2\ningest.tokens = ['t']\ningest.tls = " + server.toml());
  EXPECT_THAT(reply.json()["needs_restart"].texts(), ElementsAre("shards", "ingest.tls"));
  EXPECT_TRUE(refused(reload(agent, "\nshards = 'many'"), "400 invalid_request", "outboxd.toml:2: shards"));
  std::filesystem::remove(agent.config_file);
  EXPECT_TRUE(refused(agent.admin_post("/v1/reload"), "400 invalid_request", "cannot open"));
  EXPECT_EQ(agent.post("/ingest", reading).status, 401);
  EXPECT_EQ(agent.post("/ingest", reading, bearer("t")).status, 202);
}

TEST(Reload, JudgesCredentialsByTheAddressThatIsStillInUse) {
  const Scratch files;
  const auto running =
      app::load_config({.config_file = files.write("a.toml", "ingest = { listen = '0.0.0.0:1', tokens = ['t'] }"),
                        .data_dir = files / "data"});
  files.write("a.toml", "ingest.listen = '127.0.0.1:1'");
  EXPECT_THROW(app::reload_config(running), app::UsageError);
}

TEST(Drain, RefusesMessagesAndGoesOnDelivering) {
  Receiver receiver({}, {.starts_down = true});
  const AgentProcess agent(http_sink(receiver.url()));
  agent.post("/ingest", reading);
  const auto request = post_of(reading);
  Wire begun(agent.ingest_address);
  begun.send(request.substr(0, request.size() - 1));

  EXPECT_EQ(agent.admin_post("/v1/drain").body, R"({"draining":true})");
  EXPECT_TRUE(refused(begun.round_trip("}"), "503 shutting_down", "draining"));
  EXPECT_EQ(agent.get("/ready").outcome(), "503 shutting_down");
  EXPECT_EQ(agent.get("/health").status, 200);
  EXPECT_EQ(agent.metric("outbox_draining"), 1);
  receiver.come_up();
  EXPECT_TRUE(reaches(agent, "delivered", 1));

  EXPECT_EQ(agent.admin_post("/v1/drain", R"({"enabled":"no"})").status, 400);
  EXPECT_EQ(agent.admin_post("/v1/drain", R"({"enabled":false})").body, R"({"draining":false})");
  EXPECT_EQ(agent.metric("outbox_draining"), 0);
  EXPECT_EQ(agent.post("/ingest", reading).status, 202);
}

}  // namespace
}  // namespace outbox::test
