#include <ctime>
#include <set>

#include "common.hpp"

namespace outbox::test {
namespace {

TEST(Outage, AtTheStartDelaysOnlyDelivery) {
  const Scratch files;
  Receiver receiver({}, {.starts_down = true});
  AgentProcess agent(http_sink(receiver.url()) + file_sink(files / "later/out", "", "file"));
  EXPECT_EQ(agent.post_lines("/ingest", json_lines(50)).outcome(), "202 queued");
  ASSERT_TRUE(circuit_opens(agent));
  ASSERT_TRUE(circuit_opens(agent, "file"));
  EXPECT_THAT(last_error(agent), HasSubstr("refused"));
  EXPECT_THAT(last_error(agent, "file"), HasSubstr("later/out"));

  receiver.come_up();
  std::filesystem::create_directory(files / "later");
  ASSERT_TRUE(reaches(agent, "delivered", 50));
  ASSERT_TRUE(reaches(agent, "delivered", 50, "file"));
  EXPECT_THAT(receiver.accepted_bodies(), testing::UnorderedElementsAreArray(lines_of(json_lines(50))));
  EXPECT_EQ(files.read("later/out"), json_lines(50));
}

TEST(Outage, OfCredentialsOrPathShowsItsReasonAndKillsNothing) {
  for (const int status : {401, 403, 404}) {
    Receiver receiver(answering(status, "ask the owner"));
    AgentProcess agent(http_sink(receiver.url()));
    agent.post_lines("/ingest", json_lines(30), {{"Outbox-Max-Attempts", "1"}});
    ASSERT_TRUE(circuit_opens(agent));
    ASSERT_TRUE(eventually([&] { return receiver.request_count() >= 40; }));
    EXPECT_EQ(last_error(agent), fmt::format("HTTP {}: ask the owner", status));
    EXPECT_THAT(agent.command({"status"}).out, HasSubstr("ask the owner"));
    receiver.set_script(answering(200));
    EXPECT_TRUE(reaches(agent, "delivered", 30));
  }
}

TEST(Hanging, OneSinkHoldsUpNoOther) {
  Receiver healthy, silent([](const Received&) { return Reply::hang(); });
  AgentProcess agent(http_sink(healthy.url()) + http_sink(silent.url(), "timeout = '1h'", "silent"));
  agent.post_lines("/ingest", json_lines(100));
  ASSERT_TRUE(eventually([&] { return silent.request_count() == 16; }));
  agent.post_lines("/ingest", json_lines(400, "later"));
  EXPECT_TRUE(reaches(agent, "delivered", 500));
  EXPECT_TRUE(reaches(agent, "leased", 16, "silent"));
  EXPECT_EQ(agent.count("retries", "silent"), 0);
  silent.go_down();
}

TEST(Hanging, OneMessageHoldsUpNoOther) {
  Receiver receiver([](const Received& request) { return request.body == "[0]" ? Reply::hang() : Reply{}; });
  AgentProcess agent(http_sink(receiver.url(), "timeout = '1h'"));
  // By then the sink has proved fast, so each worker takes several messages at a time.
  agent.post_lines("/ingest", json_lines(1500) + "[0]\n" + json_lines(1500, "later"));
  EXPECT_TRUE(reaches(agent, "delivered", 3000));
  EXPECT_EQ(agent.count("leased"), 1);
  receiver.go_down();
}

TEST(Crash, WhatWasInFlightIsSentAgainWithoutWaiting) {
  Receiver receiver([](const Received& request) { return request.number == 0 ? Reply::hang() : Reply{}; });
  AgentProcess agent(fmt::format(
      "[sinks.default]\ntype = 'http'\nurl = '{}'\ntimeout = '1h'\nretry = {{ initial = '1h' }}", receiver.url()));
  const auto id = agent.post("/ingest", "[1]").id();
  ASSERT_TRUE(eventually([&] { return receiver.request_count() == 1; }));
  agent.kill();
  agent.start();
  ASSERT_TRUE(reaches(agent, "delivered", 1));
  EXPECT_EQ(receiver.requests().at(1).header("Outbox-Message-Id"), id);
}

TEST(SizeLimit, OfTheReceiverKillsOnlyTheMessageThatIsTooLarge) {
  Receiver receiver([](const Received& request) { return Reply{request.body.size() > 64 * 1024 ? 413 : 200}; });
  AgentProcess agent(http_sink(receiver.url(), "format = 'ndjson'"));
  const auto ids = agent
                       .post_lines("/ingest", json_lines(250, "a", 1024) + json_lines(1, "large", 100 * 1024) +
                                                  json_lines(250, "b", 1024))
                       .ids();
  ASSERT_TRUE(reaches(agent, "delivered", 500));
  ASSERT_TRUE(reaches(agent, "dead", 1));
  EXPECT_THAT(dead_letters(agent).texts("id"), ElementsAre(ids.at(250)));
  EXPECT_THAT(dead_letters(agent).texts("error"), ElementsAre("HTTP 413"));
}

// The agent's clock stands still, so its status shows the whole wait.
double wait_after_429(const std::string& retry_after) {
  Receiver receiver([&](const Received& request) {
    return request.number == 0 ? Reply{429, {{"Retry-After", retry_after}}} : Reply{};
  });
  EmbeddedAgent agent(fmt::format("[sinks.default]\ntype = 'http'\nurl = '{}'", receiver.url()));
  agent.post("/ingest", "[1]");
  EXPECT_TRUE(reaches(agent, "retries", 1));
  const double seconds = agent.status()["sinks"]["default"]["backoff_seconds"].number();
  agent.advance(std::chrono::floor<Duration>(seconds * 1s) - 100ms);
  EXPECT_EQ(agent.count("pending"), 1);
  EXPECT_EQ(receiver.request_count(), 1U);
  agent.advance(200ms);
  EXPECT_TRUE(reaches(agent, "delivered", 1));
  return seconds;
}

TEST(RetryAfter, IsHonouredUpToAnHourAndJunkIsIgnored) {
  EXPECT_NEAR(wait_after_429("3"), 3, 0.05);
  EXPECT_NEAR(wait_after_429("31536000"), 3600, 0.05);
  EXPECT_NEAR(wait_after_429("soon"), 0.875, 0.15);
  EXPECT_NEAR(wait_after_429("-5"), 0.875, 0.15);
}

TEST(RetryAfter, MayBeADate) {
  const std::time_t due = std::time(nullptr) + 600;
  std::array<char, 64> date{};
  std::tm fields{};
  std::strftime(date.data(), date.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&due, &fields));
  const double seconds = wait_after_429(date.data());
  EXPECT_LE(seconds, 601);
  EXPECT_GE(seconds + 0.05, static_cast<double>(due - std::time(nullptr)));
}

TEST(SlowLink, DrainsThoughEachBatchTakesSeveralTimeOuts) {
  // A MiB takes over 2.5 s.
  Receiver receiver({}, {.read_size = 8 * 1024, .read_pause = 20ms});
  AgentProcess agent(http_sink(receiver.url(), "format = 'ndjson'\ntimeout = '500ms'"));
  const std::string lines = json_lines(2000, "reading", 1024);
  agent.post_lines("/ingest", lines);
  ASSERT_TRUE(reaches(agent, "delivered", 2000));
  std::set<std::string> arrived;
  for (const auto& body : receiver.accepted_bodies())
    std::ranges::copy(lines_of(body), inserter(arrived, arrived.end()));
  EXPECT_EQ(arrived.size(), 2000U);
}

// A cloud that keeps each id once. The link drops when it has stored half of a batch.
struct Cloud {
  Reply take(const Received& request) {
    if (link_is_down) return Reply::drop();
    auto events = request.json().items();
    link_is_down = !has_dropped && kept.size() > 20'000;
    if (link_is_down) events.resize(events.size() / 2);
    for (const Json& event : events) {
      if (ids.insert(event["id"].text()).second) {
        kept.push_back(event["data"].raw());
      } else {
        ++repeats;
      }
    }
    has_dropped |= link_is_down;
    return link_is_down ? Reply::drop() : Reply{};
  }

  std::atomic<bool> link_is_down = false;
  bool has_dropped = false;
  std::set<std::string> ids;
  Texts kept;
  std::size_t repeats = 0;
};

TEST(PumpStation, AlertsGoFirstAfterAnOutageAndEverythingArrivesOnce) {
  Cloud cloud;
  Receiver receiver([&](const Received& request) { return cloud.take(request); }, {.starts_down = true});
  AgentProcess agent(http_sink(receiver.url(), "format = 'cloudevents'\nconcurrency = 1") +
                     "[topics.alerts]\npriority = 0\n[topics.health]\npriority = 50");
  Texts alerts, health, readings;
  const auto queue = [&](const std::string& topic, Texts& sent, std::size_t count, int shift) {
    const auto lines = json_lines(count, topic + std::to_string(shift));
    ASSERT_EQ(agent.post_lines("/ingest/" + topic, lines).status, 202);
    std::ranges::copy(lines_of(lines), back_inserter(sent));
  };
  for (int shift = 0; shift < 4; ++shift) {
    queue("readings", readings, 50'000, shift);
    queue("health", health, 6, shift);
    queue("alerts", alerts, 1, shift);
  }
  ASSERT_TRUE(circuit_opens(agent));

  receiver.come_up();
  ASSERT_TRUE(eventually([&] { return cloud.link_is_down.load(); }));
  receiver.go_down();
  ASSERT_TRUE(circuit_opens(agent));
  cloud.link_is_down = false;
  receiver.come_up();
  ASSERT_TRUE(reaches(agent, "delivered", 200'028));
  receiver.go_down();

  ASSERT_EQ(cloud.kept.size(), 200'028U);
  const auto first = cloud.kept.begin();
  EXPECT_EQ(Texts(first, first + 4), alerts);
  EXPECT_EQ(Texts(first + 4, first + 28), health);
  std::sort(first + 28, cloud.kept.end());
  std::ranges::sort(readings);
  EXPECT_TRUE(std::equal(first + 28, cloud.kept.end(), readings.begin()));
  EXPECT_GT(cloud.repeats, 0U);
}

}  // namespace
}  // namespace outbox::test
