#include "conformance/suite.hpp"
#include "conformance/valve.hpp"
#include "loadgen/process.hpp"
#include "loadgen/socket.hpp"
#include "sink_pubsub/fake_google.hpp"

namespace outbox::test {
namespace {

using testing::Pair;

class PubsubEndpoint final : public Endpoint {
 public:
  std::string sink_toml() const override {
    return fmt::format("type = 'pubsub'\nproject = 'plant'\ntopic = '{{topic}}'\nendpoint = 'http://127.0.0.1:{}'",
                       valve_.port());
  }
  Texts environment() const override { return google_.environment(); }
  void set(Condition condition) override { valve_.set(condition); }
  std::size_t oversize() const override { return 7'500'000; }
  Texts payloads() override {
    Texts all;
    for (Published& message : google_.published()) all.push_back(std::move(message.data));
    return all;
  }

 private:
  FakeGoogle google_;
  Valve valve_{loadgen::parse_url(google_.api.url("")).value().port};
};

INSTANTIATE_TEST_SUITE_P(Pubsub, Conformance,
                         testing::Values(EndpointType{"pubsub", [] { return std::make_unique<PubsubEndpoint>(); }}),
                         name_of_type);

class PubsubSink : public testing::Test {
 protected:
  void start(std::string_view more = "", std::string_view topic = "events") {
    agent.emplace(google.sink(more, topic), google.launch());
  }
  // So that all that `post` sends is there for one batch.
  void hold_back(const std::function<void()>& post) {
    agent->admin_post("/v1/sinks/default/pause");
    post();
    agent->admin_post("/v1/sinks/default/resume");
  }

  FakeGoogle google;
  std::optional<AgentProcess> agent;
};

TEST_F(PubsubSink, CarriesBytesKeyAndAttributes) {
  start("[topics.readings]\nnumber_sequences = true", "plant.{topic}");
  const std::string bytes("\0\xff\n", 3);
  const auto id = agent
                      ->post("/ingest/readings", bytes,
                             {{"Content-Type", "image/png"},
                              {"Outbox-Ordering-Key", "pump \"7\""},
                              {"Outbox-Meta-Site", "Zürich"},
                              {"Outbox-Meta-Google", "a"},
                              {"Outbox-Meta-Outbox_id", "b"}})
                      .id();
  ASSERT_TRUE(reaches(*agent, "delivered", 1));
  const Published message = google.published().at(0);
  EXPECT_EQ(message.topic, "plant.readings");
  EXPECT_EQ(message.data, bytes);
  EXPECT_EQ(message.ordering_key, "pump \"7\"");
  EXPECT_THAT(message.attributes,
              UnorderedElementsAre(Pair("outbox_id", id), Pair("outbox_topic", "readings"),
                                   Pair("outbox_sequence", "1"), Pair("content-type", "image/png"),
                                   Pair("site", "Zürich"), Pair("meta-google", "a"), Pair("meta-outbox_id", "b")));

  agent->post("/ingest", R"({"specversion":"1.0","id":"7","source":"/s","type":"alarm","level":3})",
              {{"Content-Type", "application/cloudevents+json"}});
  ASSERT_TRUE(reaches(*agent, "delivered", 2));
  EXPECT_THAT(
      google.published().at(1).attributes,
      testing::IsSupersetOf(Form{{"ce-specversion", "1.0"}, {"ce-id", "7"}, {"ce-type", "alarm"}, {"ce-level", "3"}}));
}

TEST_F(PubsubSink, SplitsABatchByCountAndEncodedSize) {
  start("batch = { max_messages = 5000, max_size = '64MiB' }");
  agent->post_lines("/ingest", json_lines(2001), {{"Outbox-Ordering-Key", "a"}});
  ASSERT_TRUE(reaches(*agent, "delivered", 2001));
  std::string in_order;
  for (const Published& message : google.published()) in_order += message.data + '\n';
  EXPECT_TRUE(in_order == json_lines(2001));
  // Under the limit as they are, and over it in base64.
  hold_back([&] { agent->post_lines("/ingest", json_lines(2, "large", 3'800'000)); });
  ASSERT_TRUE(reaches(*agent, "delivered", 2003));
  EXPECT_EQ(google.api.request_count(), 5U);
}

TEST_F(PubsubSink, AKeyStopsAtItsFirstFailedRequest) {
  google.api.set_script([&](const Received& request) {
    return request.number == 0 ? FakeGoogle::error(400, "INVALID_ARGUMENT") : google.answer_api(request);
  });
  start("batch = { max_messages = 5000 }");
  agent->post_lines("/ingest", json_lines(1100), {{"Outbox-Ordering-Key", "a"}});
  ASSERT_TRUE(reaches(*agent, "delivered", 1100));
  std::string in_order;
  for (const Published& message : google.published()) in_order += message.data + '\n';
  EXPECT_TRUE(in_order == json_lines(1100));
}

TEST_F(PubsubSink, ManyKeysShareABoundedNumberOfRequests) {
  google.api.set_script(
      [&](const Received& request) { return request.number < 3 ? Reply::hang() : google.answer_api(request); });
  start(
      "concurrency = 3\ntimeout = '500ms'\nbatch = { max_messages = 20 }\n[topics.default]\nordering_key = '/reading'");
  const auto before = std::chrono::steady_clock::now();
  agent->post_lines("/ingest", json_lines(60));
  ASSERT_TRUE(reaches(*agent, "delivered", 60));
  EXPECT_GE(google.api.requests().at(3).arrived - before, 500ms);
}

TEST_F(PubsubSink, WhatTheServiceWouldRefuseDiesUnsentAndSaysWhy) {
  start("", "{topic}");
  const auto attributes = [](int count) {
    Headers headers;
    for (int i = 0; i < count; ++i) headers.emplace_back(fmt::format("Outbox-Meta-{}", i), "x");
    return headers;
  };
  const auto attribute = [](std::size_t name_size, std::size_t value_size) {
    return Headers{{"Outbox-Meta-" + std::string(name_size, 'n'), std::string(value_size, 'v')}};
  };
  for (const Headers& headers :
       {attributes(97), attribute(256, 1024), attributes(98), attribute(257, 1), attribute(1, 1025)}) {
    ASSERT_EQ(agent->post("/ingest", "[1]", headers).status, 202);
  }
  agent->post("/ingest/7up", "[1]");
  ASSERT_TRUE(reaches(*agent, "delivered", 2));
  ASSERT_TRUE(reaches(*agent, "dead", 4));
  EXPECT_THAT(dead_letters(*agent).texts("error"),
              UnorderedElementsAre(HasSubstr("100 attributes"), HasSubstr("names of up to 256"),
                                   HasSubstr("values of up to 1024"), HasSubstr("'7up' cannot be a Pub/Sub topic")));
  EXPECT_EQ(google.published().size(), 2U);
}

TEST_F(PubsubSink, AnInvalidArgumentKillsOnlyTheGuiltyMessage) {
  google.data_size_max = 100;
  start();
  agent->post_lines("/ingest", json_lines(10) + json_lines(1, "guilty", 100) + json_lines(10));
  ASSERT_TRUE(reaches(*agent, "delivered", 20));
  ASSERT_TRUE(reaches(*agent, "dead", 1));
  EXPECT_THAT(dead_letters(*agent)[0]["error"].text(), HasSubstr("INVALID_ARGUMENT: The value for data is too large."));
}

TEST_F(PubsubSink, OnlyTheServicesOwnFailuresUseUpAnAttempt) {
  start();
  const auto post_to = [&](const Reply& reply) {
    google.api.set_script([reply](const Received&) { return reply; });
    return agent->post("/ingest", "[1]", {{"Outbox-Max-Attempts", "1"}});
  };
  std::int64_t count = 0;
  for (const Reply& reply :
       {FakeGoogle::error(409, "ABORTED"), FakeGoogle::error(499, "CANCELLED"), FakeGoogle::error(500, "INTERNAL")}) {
    post_to(reply);
    ASSERT_TRUE(reaches(*agent, "dead", ++count));
  }
  EXPECT_THAT(dead_letters(*agent).texts("class"), testing::Each("exhausted"));

  count = 0;
  for (const auto& [reply, words] : std::vector<std::pair<Reply, std::string>>{
           {FakeGoogle::error(400, "FAILED_PRECONDITION"), "FAILED_PRECONDITION"},
           {FakeGoogle::error(400, "INVALID_ARGUMENT", "Invalid resource name given"), "resource name"},
           {FakeGoogle::error(401, "UNAUTHENTICATED"), "UNAUTHENTICATED"},
           {FakeGoogle::error(403, "PERMISSION_DENIED"), "PERMISSION_DENIED"},
           {FakeGoogle::error(404, "NOT_FOUND"), "NOT_FOUND"},
           {FakeGoogle::error(429, "RESOURCE_EXHAUSTED"), "RESOURCE_EXHAUSTED"},
           {FakeGoogle::error(503, "UNAVAILABLE"), "UNAVAILABLE"},
           {FakeGoogle::error(504, "DEADLINE_EXCEEDED"), "DEADLINE_EXCEEDED"},
           {{400, {}, "<html>Bad request</html>"}, "Bad request"},
           {{200, {}, "<html>Please log in</html>"}, "not an answer of Pub/Sub's"}}) {
    post_to(reply);
    ++count;
    const std::string& expected = words;
    ASSERT_TRUE(eventually([&] { return last_error(*agent).find(expected) != std::string::npos; })) << words;
  }
  google.api.set_script([&](const Received& request) { return google.answer_api(request); });
  ASSERT_TRUE(reaches(*agent, "delivered", count));
  EXPECT_EQ(std::ssize(google.published()), count);
}

TEST_F(PubsubSink, AMissingTopicHoldsUpNoOther) {
  start("", "{topic}");
  hold_back([&] {
    agent->post_lines("/ingest/missing", json_lines(5));
    agent->post_lines("/ingest/there", json_lines(5));
  });
  ASSERT_TRUE(reaches(*agent, "delivered", 5));
  agent->post_lines("/ingest/there", json_lines(5));
  ASSERT_TRUE(reaches(*agent, "delivered", 10));
  EXPECT_EQ(agent->count("dead"), 0);
}

TEST_F(PubsubSink, TheProbeAsksForThePermissionToPublish) {
  const auto probe_of = [&](std::string_view topic) { return probe(google.sink("", topic), google.environment()).out; };
  EXPECT_THAT(probe_of("events"), HasSubstr("probe: ok"));
  EXPECT_THAT(probe_of("missing"), HasSubstr("FAILED: HTTP 404"));
  EXPECT_THAT(probe_of("closed"), HasSubstr("lack pubsub.topics.publish"));
  EXPECT_THAT(google.published(), IsEmpty());
}

// Empty if it is not installed.
std::string emulator_jar() {
  for (const std::string sdk : {"/usr/lib/google-cloud-sdk", "/usr/share/google-cloud-sdk", "/opt/google-cloud-sdk"}) {
    std::error_code absent;
    for (const auto& file : std::filesystem::directory_iterator(sdk + "/platform/pubsub-emulator/lib", absent)) {
      if (file.path().native().ends_with("-all.jar")) return file.path();
    }
  }
  return "";
}

TEST_F(PubsubSink, GooglesEmulatorHandsASubscriberWhatWasPosted) {
  const auto jar = emulator_jar();
  if (jar.empty()) GTEST_SKIP() << "Google's Pub/Sub emulator is not installed";
  const loadgen::ReservedPort port;
  const auto host = port.url().authority();
  loadgen::Process emulator(
      {"/usr/bin/env", google.environment().front(), "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
       "-XX:-UsePerfData", "-jar", jar, "--host=127.0.0.1", fmt::format("--port={}", port.url().port)},
      google.files / "emulator.log");
  const auto call = [&](std::string_view method, const std::string& path, std::string_view body) {
    return Wire(http::Address::parse(host).value())
        .round_trip(format_request(method, "/v1/projects/plant/" + path, body, {{"Content-Type", "application/json"}}));
  };

  const auto variables = google.environment({"PUBSUB_EMULATOR_HOST=" + host});
  const auto toml =
      fmt::format("[sinks.default]\ntype = 'pubsub'\nproject = 'plant'\ntopic = 'events'\n{}", quick_retries);
  ASSERT_TRUE(eventually([&] {
    return !emulator.running() || google.files.read("emulator.log").find("Server started") != std::string::npos;
  }));
  ASSERT_THAT(probe(toml, variables).out, HasSubstr("NOT_FOUND")) << google.files.read("emulator.log");
  ASSERT_EQ(call("PUT", "topics/events", "{}").status, 200);
  ASSERT_EQ(call("PUT", "subscriptions/reader", R"({"topic":"projects/plant/topics/events"})").status, 200);
  EXPECT_EQ(probe(toml, variables).exit_code, 0);

  agent.emplace(toml, Launch{.environment = variables});
  const auto ids =
      agent->post_lines("/ingest", json_lines(3), {{"Outbox-Ordering-Key", "pump"}, {"Outbox-Meta-Site", "a"}}).ids();
  ASSERT_TRUE(reaches(*agent, "delivered", 3));
  Form pulled;
  for (const Json& received :
       call("POST", "subscriptions/reader:pull", R"({"maxMessages":10})").json()["receivedMessages"].items()) {
    const Json message = received["message"];
    EXPECT_EQ(message["orderingKey"].text() + message["attributes"]["site"].text(), "pumpa");
    pulled[message["attributes"]["outbox_id"].text()] = decode_base64(message["data"].text()).value();
  }
  const auto lines = lines_of(json_lines(3));
  EXPECT_EQ(pulled, (Form{{ids[0], lines[0]}, {ids[1], lines[1]}, {ids[2], lines[2]}}));
  EXPECT_EQ(google.auth.request_count(), 0U);
}

}  // namespace
}  // namespace outbox::test
