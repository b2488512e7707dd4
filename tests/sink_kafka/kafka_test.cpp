#include <map>

#include <gmock/gmock.h>

#include "conformance/suite.hpp"
#include "sink_kafka/cluster.hpp"

namespace outbox::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

INSTANTIATE_TEST_SUITE_P(Kafka, Conformance,
                         testing::Values(EndpointType{"kafka", [] { return std::make_unique<Cluster>(); }}),
                         name_of_type);

class KafkaSink : public testing::Test {
 protected:
  void start(std::string_view topic = "events", std::string_view more = "") {
    agent.emplace(fmt::format("log_level = 'debug'\n[sinks.default]\n{}{}\n{}", cluster.keys(topic), more,
                              "retry = { initial = '10ms', max = '50ms' }\nbreaker = { cooldown = '20ms' }"));
  }
  // Posts the numbers from 0, and returns them.
  std::vector<std::string> post_numbers(int count, const Headers& headers, const std::string& topic = "t") {
    std::string lines;
    for (int n = 0; n < count; ++n) lines += std::to_string(n) + '\n';
    EXPECT_EQ(agent->post_lines("/ingest/" + topic, lines, headers).outcome(), "202 queued");
    return lines_of(lines);
  }
  bool reaches(std::string_view state, std::int64_t count) {
    return eventually([&] { return agent->count(state) == count; });
  }
  bool reports(std::string_view text) {
    return eventually([&] { return agent->status()["sinks"]["default"]["last_error"].text().find(text) != text.npos; });
  }

  const Headers one_key{{"Outbox-Ordering-Key", "k"}};
  Cluster cluster;
  std::optional<AgentProcess> agent;
};

std::map<std::string, std::string> headers_of(const Json& record) {
  std::map<std::string, std::string> headers;
  const auto flat = record["headers"].texts();
  for (std::size_t i = 0; i + 1 < flat.size(); i += 2) EXPECT_TRUE(headers.emplace(flat[i], flat[i + 1]).second);
  return headers;
}

TEST_F(KafkaSink, ARecordCarriesKeyIdAndAttributes) {
  agent.emplace("", Launch{{"--to", "kafka://" + cluster.address() + "/site.{topic}"}});
  const auto id = agent
                      ->post("/ingest/readings", "{ \"a\": 1 }",
                             {{"Outbox-Ordering-Key", "k"}, {"Outbox-Meta-Site", "n"}, {"Outbox-Meta-outbox_id", "x"}})
                      .id();
  ASSERT_TRUE(reaches("delivered", 1));
  const auto records = cluster.records("site.readings");
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ(records[0]["payload"].text(), "{ \"a\": 1 }");
  EXPECT_EQ(records[0]["key"].text(), "k");
  const std::map<std::string, std::string> expected{{"outbox_id", id},
                                                    {"outbox_topic", "readings"},
                                                    {"content-type", "application/json"},
                                                    {"site", "n"},
                                                    {"meta_outbox_id", "x"}};
  EXPECT_EQ(headers_of(records[0]), expected);
}

TEST_F(KafkaSink, AnEventGoesInBinaryMode) {
  start();
  agent->post("/ingest", R"({"specversion":"1.0","id":"e1","source":"/s","type":"t","data":{"a":1}})",
              {{"Content-Type", "application/cloudevents+json"}});
  ASSERT_TRUE(reaches("delivered", 1));
  const Json record = cluster.records().at(0);
  EXPECT_TRUE(record["key"].is_null());
  using testing::Pair;
  EXPECT_THAT(headers_of(record), testing::IsSupersetOf({Pair("ce_specversion", "1.0"), Pair("ce_id", "e1"),
                                                         Pair("ce_source", "/s"), Pair("ce_type", "t")}));
}

TEST_F(KafkaSink, PartitionsAsJavasClientDoes) {
  // The values that Apache Kafka's own test of Utils.murmur2 expects.
  const std::map<std::string, std::int32_t> hashes{{"21", -973932308},
                                                   {"foobar", -790332482},
                                                   {"a-little-bit-long-string", -985981536},
                                                   {"a-little-bit-longer-string", -1486304829},
                                                   {"abc", 479470107}};
  start();
  for (const auto& entry : hashes) post_numbers(1, {{"Outbox-Ordering-Key", entry.first}});
  ASSERT_TRUE(reaches("delivered", 5));
  const auto records = cluster.records();
  ASSERT_EQ(records.size(), 5);
  for (const Json& record : records)
    EXPECT_EQ(record["partition"].integer(), (hashes.at(record["key"].text()) & INT32_MAX) % 4) << record.raw();
}

TEST_F(KafkaSink, AMissingTopicHoldsOnlyItsOwnMessages) {
  cluster.set_topic_error("missing", RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
  start("{topic}");
  agent->admin_post("/v1/sinks/default/pause");
  post_numbers(20, one_key, "missing");
  post_numbers(30, {}, "events");
  agent->admin_post("/v1/sinks/default/resume");
  ASSERT_TRUE(reaches("delivered", 30));
  ASSERT_TRUE(reports("Kafka topic missing"));
  post_numbers(30, {}, "events");
  ASSERT_TRUE(reaches("delivered", 60));
  cluster.set_topic_error("missing", RD_KAFKA_RESP_ERR_NO_ERROR);
  ASSERT_TRUE(reaches("delivered", 80));
  EXPECT_EQ(cluster.records("missing").size(), 20);
  EXPECT_EQ(agent->count("dead"), 0);
}

TEST_F(KafkaSink, ARefusedMessageIsNotOvertakenAndBlocksItsKey) {
  start("events", "properties = { 'batch.num.messages' = '1' }");
  cluster.answer_with({RD_KAFKA_RESP_ERR_INVALID_RECORD});
  const auto numbers = post_numbers(5, one_key);
  ASSERT_TRUE(reaches("dead", 1));
  EXPECT_THAT(cluster.payloads(), IsEmpty());
  EXPECT_THAT(agent->admin_get("/v1/sinks/default/dead").json()["messages"].texts("error"),
              ElementsAre(HasSubstr("validate record")));
  agent->admin_post("/v1/sinks/default/dead/requeue", R"({"all":true})");
  ASSERT_TRUE(reaches("delivered", 5));
  EXPECT_EQ(cluster.payloads(), numbers);
}

TEST_F(KafkaSink, ARecordBatchThatIsTooLargeIsSplit) {
  // The mock refuses whatever comes next, and a record that it refused alone would rightly die. So all go to one
  // partition and wait for company.
  cluster.add_topic_of_one_partition("narrow");
  start("narrow", "properties = { 'linger.ms' = '1000', 'batch.num.messages' = '10' }");
  cluster.answer_with({RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE, RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE});
  post_numbers(400, {});
  ASSERT_TRUE(reaches("delivered", 400)) << agent->status().raw();
  EXPECT_EQ(agent->count("dead"), 0);
}

TEST_F(KafkaSink, KeepsOrderThroughTheLibrarysRetriesAndAFatalError) {
  start();
  cluster.answer_with({RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS, RD_KAFKA_RESP_ERR_NO_ERROR,
                       RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER});
  const auto numbers = post_numbers(300, one_key);
  ASSERT_TRUE(reaches("delivered", 300));
  EXPECT_THAT(agent->log(), HasSubstr("Fatal"));
  EXPECT_EQ(cluster.payloads(), numbers);
}

TEST_F(KafkaSink, AFullQueueOnlyMakesMessagesWait) {
  start("events", "properties = { 'queue.buffering.max.messages' = '7' }");
  const auto numbers = post_numbers(100, one_key);
  ASSERT_TRUE(reaches("delivered", 100));
  EXPECT_EQ(cluster.payloads(), numbers);
}

TEST_F(KafkaSink, AFailedLoginWaitsAndTheLogStaysOurs) {
  start("events", R"(timeout = '500ms'
    properties = { 'security.protocol' = 'sasl_plaintext', 'sasl.mechanism' = 'PLAIN', 'sasl.username' = 'u', 'sasl.password' = 'hunter2' })");
  post_numbers(1, {});
  ASSERT_TRUE(reports("SASL")) << agent->status().raw();
  EXPECT_EQ(agent->count("dead"), 0);
  EXPECT_THAT(agent->log() + agent->status().raw(), Not(HasSubstr("hunter2")));
  EXPECT_THAT(agent->log(), HasSubstr("librdkafka: "));
  EXPECT_THAT(lines_of(agent->log()), testing::Each(testing::StartsWith("{")));
}

TEST_F(KafkaSink, CheckNamesWhatIsWrongAndNoSecret) {
  const Scratch scratch;
  const auto check = [&](const std::string& keys) {
    return run_outboxd({{"check", "--probe", "--config", scratch.write("c.toml", "[sinks.k]\n" + keys)}});
  };
  const auto with = [&](const std::string& properties) {
    return cluster.sink_toml() + "properties = { 'sasl.password' = 'hunter2', " + properties + " }";
  };
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {with("acks = '1'"), "'acks' cannot be set"},
      {with("'topic.request.required.acks' = '0'"), "it is always all"},
      {with("'enable.idempotence' = 'false'"), "it is always true"},
      {with("'test.mock.num.brokers' = '1'"), "be lost"},
      {with("'max.in.flight' = '6'"), "max.in.flight"},
      {with("'lingre.ms' = '5'"), "'lingre.ms' is no property"},
      {with("'security.protocol' = 'hunter'"), "'security.protocol' is not valid"},
      {with("'security.protocol' = 'ssl', 'ssl.ca.location' = 'absent.pem'"), "ssl.ca.location"},
      {cluster.keys("a/b"), "sinks.k.topic"},
      {"type = 'kafka'\ntopic = 't'\nbrokers = 'u:hunter2@127.0.0.1:1'", "sinks.k.brokers"},
  };
  for (const auto& [keys, complaint] : mistakes) {
    const Finished result = check(keys);
    EXPECT_EQ(result.exit_code, 2) << keys;
    EXPECT_THAT(lines_of(result.err), ElementsAre(testing::AllOf(HasSubstr(complaint), Not(HasSubstr("hunter2")))));
  }
  EXPECT_EQ(check(with("acks = '-1', 'compression.type' = 'zstd'")).exit_code, 0);
  EXPECT_THAT(check(cluster.keys("absent")).out, HasSubstr("no topic absent"));
}

}  // namespace
}  // namespace outbox::test
