#include <gmock/gmock.h>

#include "conformance/suite.hpp"
#include "sink_mqtt/mosquitto.hpp"

namespace outbox::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

INSTANTIATE_TEST_SUITE_P(Mqtt, Conformance,
                         testing::Values(EndpointType{"mqtt", [] { return std::make_unique<Mosquitto>(); }}),
                         name_of_type);

class MqttSink : public testing::Test {
 protected:
  void start(std::string_view broker_settings, std::string_view keys = "") {
    broker.emplace(fmt::format("allow_anonymous true\n{}", broker_settings));
    agent.emplace(fmt::format("[sinks.default]\n{}retry.initial = '10ms'\nbreaker.cooldown = '20ms'\n{}",
                              broker->sink_toml(), keys));
  }
  bool settles(std::int64_t delivered, std::int64_t dead = 0) {
    return eventually([&] {
      return agent->count("delivered") == delivered && agent->count("dead") == dead &&
             std::ssize(broker->messages()) >= delivered;
    });
  }
  std::string await_error() {
    const auto error = [&] { return agent->status()["sinks"]["default"]["last_error"]; };
    EXPECT_TRUE(eventually([&] { return !error().is_null(); }));
    return error().text();
  }
  Finished probe(const std::string& url, const std::string& more = "") const {
    const auto toml = fmt::format("[sinks.m]\ntype = 'mqtt'\nurl = '{}'\n{}", url, more);
    return run_outboxd({{"check", "--probe", "--config", files.write("probe.toml", toml)}});
  }
  // In `files`.
  void shell(const std::string& command) const {
    loadgen::Process child({"/bin/sh", "-ec", fmt::format("cd '{}'; {}", files / "", command)}, files / "shell.log");
    ASSERT_TRUE(eventually([&] { return !child.running(); }) && child.succeeded()) << files.read("shell.log");
  }

  const Headers one_key{{"Outbox-Ordering-Key", "k"}};
  Scratch files;
  std::optional<Mosquitto> broker;
  std::optional<AgentProcess> agent;
};

TEST_F(MqttSink, AMessageCarriesIdContentTypeAndAttributes) {
  broker.emplace();
  agent.emplace("", Launch{{"--to", "mqtt://" + broker->address() + "/site/{topic}/up"}});
  const Headers headers{{"Content-Type", "text/plain"},
                        {"Outbox-Ordering-Key", "k"},
                        {"Outbox-Meta-Site", "north"},
                        {"Outbox-Meta-Odd", "a\tb\xff"}};
  const auto id = agent->post("/ingest/notes", "hello", headers).id();
  ASSERT_TRUE(settles(1));
  const Json message = broker->messages().at(0), user = message["properties"]["user-properties"];
  EXPECT_EQ(message["topic"].text(), "site/notes/up");
  EXPECT_EQ(message["payload"].text(), "hello");
  EXPECT_EQ(message["properties"]["content-type"].text(), "text/plain");
  EXPECT_EQ(user["outbox_id"].text(), id);
  EXPECT_EQ(user["outbox_ordering_key"].text(), "k");
  EXPECT_EQ(user["site"].text(), "north");
  EXPECT_EQ(user["odd"].text(), "a%09b%FF");
}

TEST_F(MqttSink, EverySizeNearTheMaximumIsDeliveredOrDeadWithoutAFailure) {
  start("");
  std::string lines;
  for (std::size_t room = 100; room < 130; ++room)
    lines += '"' + std::string(Mosquitto::packet_size_max - room, 'x') + "\"\n";
  agent->post_lines("/ingest/t", lines);
  ASSERT_TRUE(eventually([&] { return agent->count("delivered") + agent->count("dead") == 30; }));
  EXPECT_GT(agent->count("delivered"), 0);
  EXPECT_THAT(agent->admin_get("/v1/sinks/default/dead").json()["messages"].texts("error"),
              testing::AllOf(Not(testing::IsEmpty()), testing::Each(HasSubstr("maximum packet size of 100000"))));
  EXPECT_THAT(agent->log(), Not(HasSubstr("will retry")));
}

TEST_F(MqttSink, ARefusedMessageIsNotOvertakenAndBlocksItsKey) {
  start("message_size_limit 10");
  agent->post_lines("/ingest/t", "1\n2\n\"more than the broker takes\"\n4\n5\n", one_key);
  ASSERT_TRUE(settles(2, 1)) << agent->status().raw();
  EXPECT_THAT(agent->admin_get("/v1/sinks/default/dead").json()["messages"].texts("error"),
              ElementsAre(HasSubstr("0x95")));
  agent->post("/ingest/t", "6");
  ASSERT_TRUE(settles(3, 1));
  EXPECT_THAT(broker->payloads(), ElementsAre("1", "2", "6"));
}

TEST_F(MqttSink, AForbiddenTopicHoldsOnlyItsOwnMessages) {
  start("acl_file " + files.write("acl", "topic write site/open\n"));
  agent->post_lines("/ingest/shut", "1\n2\n");
  EXPECT_THAT(await_error(), HasSubstr("Not authorized (0x87)"));
  agent->post_lines("/ingest/open", "3\n4\n");
  ASSERT_TRUE(settles(2));
  EXPECT_THAT(broker->payloads(), testing::UnorderedElementsAre("3", "4"));
}

TEST_F(MqttSink, KeepsToReceiveMaximumAndSendsNothingOfAnAttemptThatHasEnded) {
  start("max_inflight_messages 3", "timeout = '500ms'\nin_flight_per_key = 100");
  agent->post("/ingest/t", "0", one_key);
  ASSERT_TRUE(settles(1));
  broker->set(Endpoint::Condition::mute);
  agent->post_lines("/ingest/t", "1\n2\n3\n4\n5\n6\n", one_key);
  await_error();
  agent->admin_post("/v1/sinks/default/pause");
  ASSERT_TRUE(eventually([&] { return agent->count("leased") == 0; }));
  EXPECT_THAT(broker->payloads(), ElementsAre("0", "1", "2", "3"));
  broker->set(Endpoint::Condition::well);
  agent->admin_post("/v1/sinks/default/resume");
  ASSERT_TRUE(eventually([&] { return broker->payloads().back() == "6"; }));
  EXPECT_THAT(broker->payloads(), ElementsAre("0", "1", "2", "3", "1", "2", "3", "4", "5", "6"));
}

TEST_F(MqttSink, LogsInWithThePasswordOfTheUrlAndNeverShowsIt) {
  shell("mosquitto_passwd -c -b passwords ann 'hunter/@:2'");
  broker.emplace("password_file " + files / "passwords");
  const Finished right = probe("mqtt://ann:hunter%2F%40:2@" + broker->address() + "/t");
  const Finished wrong = probe("mqtt://ann:hunter3@" + broker->address() + "/t");
  const Finished malformed = probe("mqtt://ann:1/hunter@" + broker->address() + "/t");
  EXPECT_EQ(right.exit_code, 0) << right.out;
  EXPECT_THAT(wrong.out, HasSubstr("Not authorized"));
  EXPECT_EQ(malformed.exit_code, 2);
  for (const Finished& each : {right, wrong, malformed}) EXPECT_THAT(each.out + each.err, Not(HasSubstr("hunter")));
}

TEST_F(MqttSink, TlsChecksBothSides) {
  shell(R"(new() { name=$1; shift; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
                     -subj "/CN=$name" -keyout "$name.key" -out "$name.pem" "$@"; }
           new ca
           new server -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1
           new client -CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:elsewhere.invalid)");
  const auto serve_as = [&](const std::string& name) {
    broker.emplace(
        fmt::format("allow_anonymous true\nrequire_certificate true\ncafile {0}ca.pem\n"
                    "certfile {0}{1}.pem\nkeyfile {0}{1}.key",
                    files / "", name));
    return "mqtts://" + broker->address() + "/t";
  };
  const auto ca = fmt::format("tls.ca = '{}'\n", files / "ca.pem");
  const auto identity = fmt::format("tls.cert = '{0}.pem'\ntls.key = '{0}.key'\n", files / "client");

  EXPECT_THAT(probe(serve_as("client"), ca + identity).out, HasSubstr("host name verification failed"));
  const auto url = serve_as("server");
  EXPECT_THAT(probe(url, identity).out, HasSubstr("certificate verify failed"));
  EXPECT_EQ(probe(url, ca).exit_code, 1);
  agent.emplace(fmt::format("[sinks.default]\ntype = 'mqtt'\nurl = '{}'\n{}{}", url, ca, identity));
  std::string lines;
  for (int i = 0; i < 100; ++i) lines += '"' + std::string(50'000, 'x') + "\"\n";
  agent->post_lines("/ingest/t", lines);
  EXPECT_TRUE(settles(100)) << agent->status().raw();
}

TEST_F(MqttSink, CheckNamesWhatIsWrong) {
  broker.emplace("allow_anonymous true\nmax_qos 0");
  const auto url = "mqtt://" + broker->address();
  EXPECT_THAT(probe(url + "/t").out, HasSubstr("only QoS 0"));
  EXPECT_THAT(probe(url).err, HasSubstr("topic: is required"));
  EXPECT_THAT(probe(url, "topic = 'a/#'").err, HasSubstr("sinks.m.topic"));
  EXPECT_THAT(probe(url, "topic = '$SYS/a'").err, HasSubstr("sinks.m.topic"));
  EXPECT_THAT(probe(url + "/t", "tls = {}").err, HasSubstr("mqtts://"));
  EXPECT_THAT(probe("mqtts://" + broker->address() + "/t", "tls.ca = 'absent.pem'").err, HasSubstr("sinks.m.tls.ca"));
  EXPECT_THAT(probe("mqtt://127.0.0.1:99999/t").err, HasSubstr("sinks.m.url"));
}

}  // namespace
}  // namespace outbox::test
