#include <random>

#include "e2e_delivery/common.hpp"

namespace outbox::test {
namespace {

std::string relay_to(const TestAgent& hub, std::string_view more = "") {
  return http_sink(hub.ingest_address.local_url() + "/ingest", fmt::format("format = 'cloudevents'\n{}", more));
}

TEST(Relay, KeepsTopicPriorityKeyAndBytesAndKnowsARetry) {
  Receiver end;
  AgentProcess hub(http_sink(end.url()));
  // Passes each batch on, and loses the first reply.
  Receiver link([&](const Received& request) {
    const int status = hub.post("/ingest", request.body, {{"Content-Type", request.header("Content-Type")}}).status;
    return Reply{request.number == 0 ? 500 : status};
  });
  AgentProcess edge(http_sink(link.url(), "format = 'cloudevents'") + "[topics.ordered]\npriority = 30");
  const Texts payloads{"{ \"hot\": 1e999 }", "{\r\n \"pretty\": true }\n", std::string("\0\xff", 2), "\"text\""};
  edge.post("/ingest/alerts", payloads[0], {{"Outbox-Priority", "3"}});
  edge.post("/ingest/ordered", payloads[1], {{"Outbox-Ordering-Key", "pump 1"}});
  edge.post("/ingest/blobs", payloads[2], {{"Content-Type", "image/png"}});
  edge.post("/ingest/notes", payloads[3], {{"Content-Type", "text/plain"}, {"Outbox-Priority", "200"}});
  ASSERT_TRUE(reaches(edge, "delivered", 4));

  ASSERT_TRUE(reaches(hub, "delivered", 4));
  EXPECT_THAT(end.accepted_bodies(), testing::UnorderedElementsAreArray(payloads));
  EXPECT_EQ(hub.metric("outbox_ingest_messages_total"), 4);
  EXPECT_GE(hub.metric("outbox_ingest_duplicates_total"), 1);
  for (const Received& request : end.requests()) {
    const Json original = edge.message(request.header("ce-id"));
    const Json relayed = hub.message(request.header("Outbox-Message-Id"));
    for (const auto* field : {"topic", "priority", "ordering_key", "content_type"}) {
      EXPECT_EQ(relayed[field].raw(), original[field].raw()) << field;
    }
  }
}

TEST(Relay, TheReceivingAgentMayOrderWhatTheSenderDidNot) {
  AgentProcess hub("[topics.readings]\nordering_key = '/reading'");
  AgentProcess edge(relay_to(hub));
  edge.post_lines("/ingest/readings", json_lines(3));
  ASSERT_TRUE(reaches(edge, "delivered", 3));
  EXPECT_EQ(hub.count("pending"), 3);
}

TEST(Relay, DeliversEachMessageOnceThoughBothAgentsAreKilled) {
  // An address that no outgoing connection has, so that its port stays free between the hub's lives.
  AgentProcess hub("", {.arguments = {"--listen", "127.0.7.1:0"}});
  *std::ranges::find(hub.launch.arguments, "127.0.7.1:0") = hub.ingest_address.text();
  AgentProcess edge(relay_to(hub, "batch = { max_messages = 7 }"));

  std::mt19937 random(7);
  Texts posted;
  std::int64_t duplicates = 0;
  for (int round = 0; round < 24; ++round) {
    edge.admin_post("/v1/sinks/default/pause");
    const auto lines = json_lines(400, fmt::format("round {}", round));
    ASSERT_EQ(edge.post_lines("/ingest/readings", lines).status, 202);
    std::ranges::copy(lines_of(lines), std::back_inserter(posted));
    std::string& blob = posted.emplace_back(1 + random() % 5000, '\0');
    std::ranges::generate(blob, [&] { return static_cast<char>(random()); });
    ASSERT_EQ(edge.post("/ingest/blobs", blob, {{"Content-Type", "application/octet-stream"}}).status, 202);

    // Somewhere in the middle of this round's messages.
    const auto before = hub.count("pending") + static_cast<std::int64_t>(random() % 200);
    edge.admin_post("/v1/sinks/default/resume");
    ASSERT_TRUE(eventually([&] { return hub.count("pending") > before; }));
    const auto victims = 1 + random() % 3;
    if ((victims & 1) != 0) edge.kill();
    if ((victims & 2) != 0) {
      duplicates += std::llround(hub.metric("outbox_ingest_duplicates_total"));
      hub.kill();
      hub.start();
    }
    if ((victims & 1) != 0) edge.start();
  }
  ASSERT_TRUE(reaches(edge, "delivered", std::ssize(posted)));
  RecordProperty("repeats_discarded", static_cast<int>(duplicates));

  Texts arrived = hub.take_payloads();
  std::ranges::sort(arrived);
  std::ranges::sort(posted);
  EXPECT_EQ(arrived.size(), posted.size());
  EXPECT_TRUE(arrived == posted);
}

}  // namespace
}  // namespace outbox::test
