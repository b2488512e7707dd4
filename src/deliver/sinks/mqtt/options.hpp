#pragma once

#include "deliver/options.hpp"
#include "deliver/sinks/host_port.hpp"

namespace outbox::deliver {

// No more than this await their acknowledgement, whatever the broker allows: the library searches them one by one.
inline constexpr std::size_t mqtt_in_flight_max = 256;

struct MqttOptions final : Destination {
  std::string describe() const override {
    return "publish to MQTT topic " + topic + " at " + (uses_tls ? "mqtts://" : "mqtt://") + address.text();
  }
  std::unique_ptr<Driver> make_driver(boost::asio::io_context& shard, const SinkPolicy& policy) const override;

  HostPort address;
  std::optional<std::string> user, password;
  std::string client_id;  // if empty, a random one for each connection
  std::string topic;
  std::size_t in_flight_per_key = 1;
  bool uses_tls = false;
  std::string ca_file;  // replaces the system's authorities
  std::string cert_file, key_file;
};

// UTF-8 without control characters, of at most 65,535 bytes.
bool is_mqtt_text(std::string_view text);
// Such text, not empty and without wildcards.
bool is_mqtt_topic(std::string_view text);

}  // namespace outbox::deliver
