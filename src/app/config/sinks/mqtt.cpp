#include <unistd.h>

#include "app/config/sinks/types.hpp"
#include "deliver/sinks/mqtt/options.hpp"
#include "http/percent.hpp"

namespace outbox::app {
namespace {

constexpr std::string_view topic_rule = "UTF-8 without '+', '#' or control characters, and not start with '$'";

// Brokers keep '$' topics to themselves, and may acknowledge and drop what is sent there. Amazon's rules are the
// exception.
bool is_topic_pattern(std::string_view topic) {
  return deliver::is_mqtt_topic(topic) && (!topic.starts_with('$') || topic.starts_with("$aws/"));
}

// mqtt(s)://[USER[:PASSWORD]@]HOST[:PORT][/TOPIC]. It may hold a password, so no error repeats any of it.
bool parse_url(std::string_view url, deliver::MqttOptions& mqtt) {
  mqtt.uses_tls = starts_with_ignoring_case(url, "mqtts://");
  if (!mqtt.uses_tls && !starts_with_ignoring_case(url, "mqtt://")) return false;
  url.remove_prefix(url.find("//") + 2);
  auto authority = take_until(url, '/');
  // That would be the rest of a password with a bare '/', and the topic is logged.
  if (url.find('@') != std::string_view::npos) return false;
  mqtt.topic = http::percent_decode(url);
  if (const auto at = authority.rfind('@'); at != std::string_view::npos) {
    const auto login = authority.substr(0, at);
    const auto colon = login.find(':');
    mqtt.user = http::percent_decode(login.substr(0, colon));
    if (colon != std::string_view::npos) mqtt.password = http::percent_decode(login.substr(colon + 1));
    if (!deliver::is_mqtt_text(*mqtt.user) || mqtt.password.value_or("").find('\0') != std::string::npos) return false;
    mqtt.secrets.add(mqtt.password.value_or(*mqtt.user));
    authority.remove_prefix(at + 1);
  }
  const auto address = deliver::HostPort::parse(authority, mqtt.uses_tls ? 8883 : 1883);
  if (address) mqtt.address = *address;
  return address.has_value();
}

void read_tls(Section& tls, deliver::MqttOptions& mqtt) {
  for (const auto& [key, path] : {std::pair{"ca", &mqtt.ca_file}, {"cert", &mqtt.cert_file}, {"key", &mqtt.key_file}}) {
    *path = tls.existing_file(key);
    if (!path->empty() && access(path->c_str(), R_OK) != 0) tls.fail(key, "the file is unreadable");
  }
  if (tls.has("cert")) tls.require("key");
  if (tls.has("key")) tls.require("cert");
}

}  // namespace

DestinationPointer read_mqtt_sink(Section& section) {
  auto mqtt = std::make_shared<deliver::MqttOptions>();
  std::string url;
  section.require("url");
  section.read("url", url);
  if (!url.empty() && !parse_url(url, *mqtt))
    section.fail("url", "must be mqtt(s)://[USER:PASSWORD@]HOST[:PORT], with any '/' in the password as %2F");
  if (!mqtt->topic.empty() && section.has("topic")) section.fail("topic", "the url names a topic already");
  if (mqtt->topic.empty()) section.require("topic");
  section.read("topic", mqtt->topic);
  if (!mqtt->topic.empty() && !is_topic_pattern(mqtt->topic))
    section.fail(section.has("topic") ? "topic" : "url", "the topic must be " + std::string(topic_rule));
  section.read("client_id", mqtt->client_id);
  if (!deliver::is_mqtt_text(mqtt->client_id)) section.fail("client_id", "must not hold control characters");
  section.read_number("in_flight_per_key", mqtt->in_flight_per_key, 1, deliver::mqtt_in_flight_max);
  if (section.has("tls") && !url.empty() && !mqtt->uses_tls)
    section.fail("tls", "needs a url that starts with mqtts://");
  section.read_table("tls", [&](Section& tls) { read_tls(tls, *mqtt); });
  return mqtt;
}

DestinationPointer mqtt_sink_at(const std::string& url) {
  auto mqtt = std::make_shared<deliver::MqttOptions>();
  if (!parse_url(url, *mqtt) || mqtt->topic.empty())
    throw UsageError("--to must be mqtt(s)://[USER:PASSWORD@]HOST:PORT/TOPIC");
  if (!is_topic_pattern(mqtt->topic)) throw UsageError("the topic in --to must be " + std::string(topic_rule));
  return mqtt;
}

}  // namespace outbox::app
