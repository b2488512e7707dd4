#include "app/config/sinks/types.hpp"
#include "deliver/sinks/host_port.hpp"
#include "deliver/sinks/kafka/options.hpp"

namespace outbox::app {
namespace {

constexpr std::string_view topic_rule = "1 to 249 letters, digits, '.', '_' and '-', and may contain {topic}";

// From a list with commas. False if any is malformed.
bool add_brokers(std::string_view list, deliver::KafkaOptions& kafka) {
  do {
    const auto broker = deliver::HostPort::parse(trim(take_until(list, ',')), 9092);
    if (!broker) return false;
    kafka.brokers += (kafka.brokers.empty() ? "" : ",") + broker->text();
  } while (!list.empty());
  return true;
}

}  // namespace

DestinationPointer read_kafka_sink(Section& section) {
  auto kafka = std::make_shared<deliver::KafkaOptions>();
  std::vector<std::string> brokers;
  section.require("brokers");
  section.read("brokers", brokers);
  const bool are_valid = std::ranges::all_of(brokers, [&](const auto& list) { return add_brokers(list, *kafka); });
  if (section.has("brokers") && (brokers.empty() || !are_valid))
    section.fail("brokers", R"(must be one or more of "HOST:PORT"; TLS and passwords go in properties)");
  section.require("topic");
  section.read("topic", kafka->topic);
  if (section.has("topic") && !kafka->topic_for("x")) section.fail("topic", "has " + std::string(topic_rule));
  section.read("properties", kafka->properties);
  if (const auto objection = kafka->objection_to_properties()) section.fail("properties", *objection);
  for (const auto& [name, value] : kafka->properties) {
    if (name.ends_with(".location")) section.depend_on_file(value);
  }
  return kafka;
}

DestinationPointer kafka_sink_at(const std::string& url) {
  auto kafka = std::make_shared<deliver::KafkaOptions>();
  std::string_view rest = url;
  if (equal_ignoring_case(take_until(rest, ':'), "kafkas")) kafka->properties = {{"security.protocol", "ssl"}};
  const bool has_slashes = rest.starts_with("//");
  rest.remove_prefix(has_slashes ? 2 : 0);
  if (!has_slashes || !add_brokers(take_until(rest, '/'), *kafka))
    throw UsageError("--to must be kafka://HOST:PORT/TOPIC; passwords need a configuration file");
  kafka->topic = rest;
  if (!kafka->topic_for("x"))
    throw UsageError("--to must be kafka://HOST:PORT/TOPIC, where TOPIC has " + std::string(topic_rule));
  return kafka;
}

}  // namespace outbox::app
