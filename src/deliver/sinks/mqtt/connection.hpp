#pragma once

#include <poll.h>

#include "deliver/sinks/mqtt/options.hpp"

struct mosquitto;
struct mqtt5__property;

namespace outbox::deliver {

// The properties of one PUBLISH packet. Text that MQTT cannot carry is percent-encoded.
class MqttProperties {
 public:
  MqttProperties() = default;
  MqttProperties(const MqttProperties&) = delete;
  MqttProperties& operator=(const MqttProperties&) = delete;
  ~MqttProperties();

  void set_content_type(std::string_view type);
  void add(std::string_view name, std::string_view value);

  // False if something was too long.
  bool is_complete() const { return is_complete_; }
  std::size_t packet_size(std::string_view topic, std::string_view payload) const;
  const mqtt5__property* list() const { return list_; }

 private:
  mqtt5__property* list_ = nullptr;
  std::size_t size_ = 0;
  bool is_complete_ = true;
};

// One MQTT 5 connection with a clean session. It is never opened again, because libmosquitto would then send what it
// still has queued, of attempts that have ended.
class MqttConnection {
 public:
  // A PUBACK, or the end of the connection.
  struct Answer {
    std::uint16_t packet_id = 0;
    int reason_code = 0;  // 0 also if the broker gave none
    std::string detail;
  };

  explicit MqttConnection(MqttOptions options) : options_(std::move(options)) {}
  MqttConnection(const MqttConnection&) = delete;
  MqttConnection& operator=(const MqttConnection&) = delete;
  ~MqttConnection();

  // Blocks for DNS and TCP. Nothing else does.
  void dial();
  void read(short events);
  // Only queues it. Returns its packet id, or nothing if the connection has ended.
  std::optional<std::uint16_t> publish(const std::string& topic, std::string_view payload,
                                       const MqttProperties& properties);
  void write();
  pollfd awaited() const;
  // Whether the peer has taken more than a ping since the last call, as it does during a large message.
  bool is_draining();

  bool is_accepted = false;
  std::size_t in_flight_max = mqtt_in_flight_max;
  std::size_t packet_size_max = 256 * MiB;
  std::vector<Answer> acknowledgements;
  std::optional<Answer> end;

 private:
  int configure();
  void take_connack(int reason_code, const mqtt5__property* properties);
  bool check(int result);
  void finish(int reason_code, std::string detail);

  MqttOptions options_;
  mosquitto* client_ = nullptr;
  std::string logged_error_;
  std::size_t unwritten_ = 0;
  std::uint64_t bytes_taken_ = 0;
};

// "Not authorized (0x87)"
std::string describe_mqtt_reason(int reason_code);

}  // namespace outbox::deliver
