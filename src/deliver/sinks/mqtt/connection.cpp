#include "deliver/sinks/mqtt/connection.hpp"

#include <system_error>
#include <utility>

#include <fmt/core.h>
#include <linux/tcp.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <netinet/in.h>
#include <openssl/x509.h>

#include "http/percent.hpp"

namespace outbox::deliver {
namespace {

constexpr int keep_alive_seconds = 60;

std::string as_mqtt_text(std::string_view text) {
  if (is_mqtt_text(text)) return std::string(text);
  return http::percent_encode(text, [](char c) { return is_control(c) || static_cast<unsigned char>(c) > '~'; });
}

// With the variable-length integer that precedes it.
std::size_t with_length(std::size_t size) {
  return size + (size < (1U << 7) ? 1 : size < (1U << 14) ? 2 : size < (1U << 21) ? 3 : 4);
}

std::string reason_string(const mosquitto_property* properties) {
  char* text = nullptr;
  mosquitto_property_read_string(properties, MQTT_PROP_REASON_STRING, &text, false);
  const std::unique_ptr<char, decltype(&std::free)> owned(text, std::free);
  return text ? printable(text) : "";
}

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

MqttConnection& owner(void* context) { return *static_cast<MqttConnection*>(context); }

}  // namespace

bool is_mqtt_text(std::string_view text) {
  return text.empty() || (text.size() <= UINT16_MAX &&
                          mosquitto_validate_utf8(text.data(), static_cast<int>(text.size())) == MOSQ_ERR_SUCCESS);
}

bool is_mqtt_topic(std::string_view text) {
  return !text.empty() && is_mqtt_text(text) && text.find_first_of("+#") == std::string_view::npos;
}

std::string describe_mqtt_reason(int reason_code) {
  return fmt::format("{} ({:#04x})", mosquitto_reason_string(reason_code), reason_code);
}

MqttProperties::~MqttProperties() { mosquitto_property_free_all(&list_); }

void MqttProperties::set_content_type(std::string_view type) {
  const auto text = as_mqtt_text(type);
  size_ += 3 + text.size();
  is_complete_ = is_complete_ && text.size() <= UINT16_MAX &&
                 mosquitto_property_add_string(&list_, MQTT_PROP_CONTENT_TYPE, text.c_str()) == MOSQ_ERR_SUCCESS;
}

void MqttProperties::add(std::string_view name, std::string_view value) {
  const auto name_text = as_mqtt_text(name), text = as_mqtt_text(value);
  size_ += 5 + name_text.size() + text.size();
  is_complete_ = is_complete_ && std::max(name_text.size(), text.size()) <= UINT16_MAX &&
                 mosquitto_property_add_string_pair(&list_, MQTT_PROP_USER_PROPERTY, name_text.c_str(), text.c_str()) ==
                     MOSQ_ERR_SUCCESS;
}

// The library's own reckoning is a few bytes short, and a broker disconnects for that.
std::size_t MqttProperties::packet_size(std::string_view topic, std::string_view payload) const {
  constexpr std::size_t packet_type = 1, topic_length = 2, packet_id = 2;
  return packet_type + with_length(topic_length + topic.size() + packet_id + with_length(size_) + payload.size());
}

MqttConnection::~MqttConnection() {
  if (is_accepted && !end && !mosquitto_want_write(client_)) {
    mosquitto_disconnect_v5(client_, MQTT_RC_NORMAL_DISCONNECTION, nullptr);
    mosquitto_loop_write(client_, 1);
  }
  mosquitto_destroy(client_);
}

void MqttConnection::dial() {
  [[maybe_unused]] static const int once = mosquitto_lib_init();
  // The longest id that every broker must take has 23 letters and digits.
  const auto id = options_.client_id.empty() ? fmt::format("outboxd{:016x}", random_number()) : options_.client_id;
  client_ = mosquitto_new(id.c_str(), true, this);
  if (!check(client_ ? configure() : MOSQ_ERR_ERRNO)) return;
  const HostPort& address = options_.address;
  check(mosquitto_connect_bind_v5(client_, address.host.c_str(), address.port, keep_alive_seconds, nullptr, nullptr));
}

int MqttConnection::configure() {
  mosquitto_threaded_set(client_, true);  // so that publishing does not write
  mosquitto_int_option(client_, MOSQ_OPT_PROTOCOL_VERSION, MQTT_PROTOCOL_V5);
  mosquitto_int_option(client_, MOSQ_OPT_SEND_MAXIMUM, mqtt_in_flight_max);
  mosquitto_int_option(client_, MOSQ_OPT_TCP_NODELAY, 1);
  mosquitto_connect_v5_callback_set(client_, [](mosquitto*, void* self, int code, int, const mosquitto_property* list) {
    owner(self).take_connack(code, list);
  });
  mosquitto_publish_v5_callback_set(
      client_, [](mosquitto*, void* self, int id, int code, const mosquitto_property* list) {
        owner(self).acknowledgements.push_back({static_cast<std::uint16_t>(id), code, reason_string(list)});
      });
  // Lower codes are the library's own, which `check` gets too.
  mosquitto_disconnect_v5_callback_set(client_, [](mosquitto*, void* self, int code, const mosquitto_property* list) {
    if (code >= MQTT_RC_UNSPECIFIED) owner(self).finish(code, reason_string(list));
  });
  // The only place where it says why TLS failed.
  mosquitto_log_callback_set(client_, [](mosquitto*, void* self, int level, const char* line) {
    if (level == MOSQ_LOG_ERR && owner(self).logged_error_.empty()) owner(self).logged_error_ = printable(line);
  });

  if (options_.user) {
    const char* password = options_.password ? options_.password->c_str() : nullptr;
    if (const int result = mosquitto_username_pw_set(client_, options_.user->c_str(), password)) return result;
  }
  if (!options_.uses_tls) return MOSQ_ERR_SUCCESS;
  const bool trusts_system = options_.ca_file.empty();
  mosquitto_int_option(client_, MOSQ_OPT_TLS_USE_OS_CERTS, trusts_system ? 1 : 0);
  // Without a callback, OpenSSL would ask the terminal for the passphrase of an encrypted key.
  return mosquitto_tls_set(client_, or_null(options_.ca_file), trusts_system ? X509_get_default_cert_dir() : nullptr,
                           or_null(options_.cert_file), or_null(options_.key_file),
                           [](char*, int, int, void*) { return 0; });
}

void MqttConnection::take_connack(int reason_code, const mosquitto_property* properties) {
  if (reason_code != MQTT_RC_SUCCESS) return finish(reason_code, reason_string(properties));
  if (std::uint8_t qos = 0; mosquitto_property_read_byte(properties, MQTT_PROP_MAXIMUM_QOS, &qos, false) && qos == 0)
    return finish(MQTT_RC_QOS_NOT_SUPPORTED, "it allows only QoS 0, which has no acknowledgements");
  if (std::uint16_t count = 0; mosquitto_property_read_int16(properties, MQTT_PROP_RECEIVE_MAXIMUM, &count, false))
    in_flight_max = std::clamp<std::size_t>(count, 1, in_flight_max);
  if (std::uint32_t size = 0; mosquitto_property_read_int32(properties, MQTT_PROP_MAXIMUM_PACKET_SIZE, &size, false))
    packet_size_max = std::min<std::size_t>(size, packet_size_max);
  // It would format two lines for each message.
  mosquitto_log_callback_set(client_, nullptr);
  is_accepted = true;
}

void MqttConnection::read(short events) {
  if (end) return;
  if ((events & ~POLLOUT) != 0 && !check(mosquitto_loop_read(client_, 1))) return;
  // During a TLS handshake the library takes a closed socket for one that is not ready yet.
  if (!is_accepted && (events & (POLLERR | POLLHUP | POLLRDHUP)) != 0) {
    if (check(mosquitto_loop_read(client_, 1))) check(MOSQ_ERR_CONN_LOST);
    return;
  }
  check(mosquitto_loop_misc(client_));
}

std::optional<std::uint16_t> MqttConnection::publish(const std::string& topic, std::string_view payload,
                                                     const MqttProperties& properties) {
  int packet_id = 0;
  ++unwritten_;
  if (!check(mosquitto_publish_v5(client_, &packet_id, topic.c_str(), static_cast<int>(payload.size()), payload.data(),
                                  1, false, properties.list()))) {
    return std::nullopt;
  }
  return packet_id;
}

void MqttConnection::write() {
  if (end || !mosquitto_want_write(client_)) return;
  // The library writes each packet by itself, and each would be a segment that wakes the broker.
  const bool corks = std::exchange(unwritten_, 0) > 1;
  const auto cork = [&](int on) { setsockopt(mosquitto_socket(client_), IPPROTO_TCP, TCP_CORK, &on, sizeof on); };
  if (corks) cork(1);
  if (check(mosquitto_loop_write(client_, 1)) && corks) cork(0);
}

pollfd MqttConnection::awaited() const {
  const auto events = static_cast<short>(POLLIN | POLLRDHUP | (mosquitto_want_write(client_) ? POLLOUT : 0));
  return {mosquitto_socket(client_), events, 0};
}

bool MqttConnection::is_draining() {
  constexpr std::uint64_t ping_size_max = 128;  // inside TLS
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(mosquitto_socket(client_), IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return false;
  return info.tcpi_bytes_acked > std::exchange(bytes_taken_, info.tcpi_bytes_acked) + ping_size_max;
}

bool MqttConnection::check(int result) {
  const int error_number = errno;
  if (result == MOSQ_ERR_SUCCESS) return !end;
  if (!logged_error_.empty()) {
    finish(0, logged_error_);
  } else {
    finish(0, result == MOSQ_ERR_ERRNO ? std::generic_category().message(error_number) : mosquitto_strerror(result));
  }
  return false;
}

void MqttConnection::finish(int reason_code, std::string detail) {
  if (!end) end = Answer{0, reason_code, std::move(detail)};
}

}  // namespace outbox::deliver
