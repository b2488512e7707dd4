#include "common.hpp"

namespace outbox::test {
namespace {

TEST(HttpSink, SendsEachMessageWithItsOwnBytesAndHeaders) {
  Receiver receiver([](const Received& request) { return Reply{request.number == 0 ? 500 : 204}; });
  AgentProcess agent(http_sink(receiver.url("/hook?site=1"), "headers = { Authorization = 'Bearer abc' }") +
                     "[topics.blobs]\nnumber_sequences = true");
  const std::string bytes("\0\xff\r\n", 4);
  const Headers headers{{"Content-Type", "image/png"}, {"Outbox-Ordering-Key", "pump"}, {"Outbox-Meta-Site", "north"}};
  const auto id = agent.post("/ingest/blobs", bytes, headers).id();
  ASSERT_TRUE(reaches(agent, "delivered", 1));

  ASSERT_EQ(receiver.request_count(), 2U);
  for (const Received& request : receiver.requests()) {
    EXPECT_EQ(request.first_line, "POST /hook?site=1 HTTP/1.1");
    EXPECT_EQ(request.body, bytes);
    Headers expected = headers;
    expected.insert(expected.end(), {{"Outbox-Message-Id", id},
                                     {"Idempotency-Key", id},
                                     {"Outbox-Topic", "blobs"},
                                     {"Outbox-Sequence", "1"},
                                     {"Outbox-Attempt", std::to_string(request.number + 1)},
                                     {"Authorization", "Bearer abc"}});
    for (const auto& [name, value] : expected) EXPECT_EQ(request.header(name), value) << name;
  }
}

TEST(HttpSink, SendsBatchesInEachFormat) {
  Receiver lines, array, events;
  AgentProcess agent(http_sink(lines.url(), "format = 'ndjson'", "lines") +
                     http_sink(array.url(), "format = 'json_array'", "array") +
                     http_sink(events.url(), "format = 'cloudevents'", "events"));
  const auto ids = agent.post_lines("/ingest", "{\"a\": 1}\n[1e999]\n").ids();
  for (const auto* sink : {"lines", "array", "events"}) ASSERT_TRUE(reaches(agent, "delivered", 2, sink));

  EXPECT_THAT(lines.accepted_bodies(), ElementsAre("{\"a\": 1}\n[1e999]\n"));
  EXPECT_EQ(lines.requests()[0].header("Content-Type"), "application/x-ndjson");
  EXPECT_THAT(array.accepted_bodies(), ElementsAre("[{\"a\": 1},[1e999]]"));
  EXPECT_EQ(array.requests()[0].header("Content-Type"), "application/json");
  const Received batch = events.requests().at(0);
  EXPECT_EQ(batch.header("Content-Type"), "application/cloudevents-batch+json");
  EXPECT_EQ(batch.json().texts("id"), ids);
  EXPECT_THAT(batch.json().texts("data"), ElementsAre("{\"a\": 1}", "[1e999]"));
}

TEST(HttpSink, TrustsAPrivateCaOnlyIfToldTo) {
  Receiver receiver({}, {.tls = true});
  AgentProcess agent(http_sink(receiver.url()));
  agent.post("/ingest", "[1]");
  ASSERT_TRUE(circuit_opens(agent));
  EXPECT_THAT(last_error(agent), HasSubstr("certificate"));
  EXPECT_EQ(receiver.request_count(), 0U);

  agent.stop();
  agent.start(http_sink(receiver.url(), fmt::format("tls = {{ ca = '{}' }}", receiver.certificate_file())));
  ASSERT_TRUE(reaches(agent, "delivered", 1));
  EXPECT_EQ(receiver.requests().at(0).header("Outbox-Attempt"), "1");
}

TEST(HttpSink, ALineBreakInAnOrderingKeyStaysText) {
  Receiver receiver;
  AgentProcess agent(http_sink(receiver.url()) + "[topics.default]\nordering_key = '/device'");
  agent.post("/ingest", R"({"device":"pump\r\nX-Extra: 1"})");
  ASSERT_TRUE(reaches(agent, "delivered", 1));
  EXPECT_EQ(receiver.requests().at(0).header("Outbox-Ordering-Key"), "pump%0D%0AX-Extra: 1");
  EXPECT_EQ(receiver.requests().at(0).header("X-Extra"), "");
}

TEST(HttpSink, KeepsEachKeyInOrderThroughFailures) {
  Receiver receiver([](const Received& request) {
    return request.number % 37 == 5 ? Reply::drop() : Reply{request.number % 23 == 7 ? 500 : 200};
  });
  AgentProcess agent(http_sink(receiver.url()) + "[topics.default]\nordering_key = '/key'\nnumber_sequences = true");
  std::string lines;
  for (int i = 0; i < 1500; ++i) lines += fmt::format("{{\"key\":{}}}\n", i % 12);
  agent.post_lines("/ingest", lines);
  ASSERT_TRUE(reaches(agent, "delivered", 1500));

  std::map<std::string, int> last;
  for (const Received& request : receiver.requests()) {
    int& sequence = last[request.header("Outbox-Ordering-Key")];
    ASSERT_EQ(request.header("Outbox-Sequence"), std::to_string(sequence + 1));
    if (request.status == 200) ++sequence;
  }
}

TEST(FileSink, EndsATornLineAndFollowsRotation) {
  const Scratch files;
  AgentProcess agent(file_sink(files.write("out", "[0]\n{\"to")));
  agent.post("/ingest", "[1,\n2]");
  ASSERT_TRUE(reaches(agent, "delivered", 1));
  std::filesystem::rename(files / "out", files / "out.1");
  agent.post("/ingest", "[3]");
  ASSERT_TRUE(reaches(agent, "delivered", 2));
  EXPECT_EQ(files.read("out.1"), "[0]\n{\"to\n[1,2]\n");
  EXPECT_EQ(files.read("out"), "[3]\n");

  files.write("out", "");
  agent.post("/ingest", "[4]");
  ASSERT_TRUE(reaches(agent, "delivered", 3));
  EXPECT_EQ(files.read("out"), "[4]\n");
}

TEST(FileSink, WhatOneFormatCannotCarryIsADeadLetterThatSaysSo) {
  const Scratch files;
  AgentProcess agent(file_sink(files / "lines") + file_sink(files / "events", "format = 'cloudevents'", "events"));
  agent.post("/ingest", "words", {{"Content-Type", "text/plain"}});
  ASSERT_TRUE(reaches(agent, "dead", 1));
  ASSERT_TRUE(reaches(agent, "delivered", 1, "events"));
  EXPECT_THAT(dead_letters(agent)[0]["error"].text(), HasSubstr("not JSON"));
  EXPECT_EQ(files.read("lines"), "");
  EXPECT_EQ(Json(lines_of(files.read("events")).at(0))["data_base64"].text(), "d29yZHM=");
}

TEST(FanOut, EachSinkGetsItsTopicsAndProgressesAlone) {
  Receiver all, alerts(answering(400));
  AgentProcess agent(http_sink(all.url(), "", "all") + http_sink(alerts.url(), "topics = ['alerts.*']", "alerts") +
                     "[sinks.workers]\ntype = 'pull'");
  agent.post("/ingest/readings", "[1]");
  const auto id = agent.post("/ingest/alerts.fire", "[2]").id();
  ASSERT_TRUE(reaches(agent, "delivered", 2, "all"));
  ASSERT_TRUE(reaches(agent, "dead", 1, "alerts"));
  const Json sinks = agent.message(id)["sinks"];
  EXPECT_EQ(sinks["all"]["state"].text(), "delivered");
  EXPECT_EQ(sinks["alerts"]["state"].text(), "dead");
  EXPECT_EQ(sinks["workers"]["state"].text(), "pending");
  EXPECT_EQ(alerts.request_count(), 1U);
  EXPECT_THAT(agent.take_payloads("workers"), ElementsAre("[1]", "[2]"));
}

}  // namespace
}  // namespace outbox::test
