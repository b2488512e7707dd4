#include <unordered_map>

#include <fmt/core.h>
#include <mqtt_protocol.h>
#include <openssl/crypto.h>

#include "deliver/sinks/broker.hpp"
#include "deliver/sinks/mqtt/connection.hpp"
#include "deliver/sinks/topic_setting.hpp"

namespace outbox::deliver {
namespace {

constexpr pollfd nothing{-1, 0, 0};

// For a PUBACK, or a DISCONNECT with messages in flight.
Verdict verdict_of(const MqttConnection::Answer& answer, std::string_view what, bool is_only_topic) {
  Verdict verdict{.outcome = Outcome::failed,
                  .error = fmt::format("the MQTT broker {}: {}", what, describe_mqtt_reason(answer.reason_code)),
                  .reply = answer.detail};
  switch (answer.reason_code) {
    case MQTT_RC_PACKET_TOO_LARGE:
    case MQTT_RC_PAYLOAD_FORMAT_INVALID:
      verdict.outcome = Outcome::rejected;
      break;
    case MQTT_RC_TOPIC_NAME_INVALID:
      // If all messages go to one topic, the fault is the configuration's.
      verdict.outcome = is_only_topic ? Outcome::unavailable : Outcome::rejected;
      verdict.sink_wide = is_only_topic;
      break;
    case MQTT_RC_NOT_AUTHORIZED:
    case MQTT_RC_QUOTA_EXCEEDED:
      verdict.outcome = Outcome::unavailable;
      verdict.sink_wide = is_only_topic;
      break;
    case MQTT_RC_SERVER_BUSY:
    case MQTT_RC_SERVER_SHUTTING_DOWN:
    case MQTT_RC_SESSION_TAKEN_OVER:
    case MQTT_RC_MESSAGE_RATE_TOO_HIGH:
    case MQTT_RC_ADMINISTRATIVE_ACTION:
    case MQTT_RC_USE_ANOTHER_SERVER:
    case MQTT_RC_SERVER_MOVED:
    case MQTT_RC_MAXIMUM_CONNECT_TIME:
      verdict.outcome = Outcome::unavailable;
      verdict.sink_wide = true;
      break;
    default:
      break;
  }
  return verdict;
}

class MqttBroker final : public Broker {
 public:
  MqttBroker(MqttOptions options, Duration timeout, std::shared_ptr<const Bell> bell)
      : options_(std::move(options)),
        timeout_(timeout),
        has_one_topic_(names_one_topic(options_.topic)),
        bell_(std::move(bell)) {}

  ~MqttBroker() override {
    if (dialling_.valid()) dialling_.wait_for(500ms);
  }

  pollfd advance(Traffic& traffic, short events) override {
    if (!link_ && !traffic.is_idle()) dial(traffic);
    if (!link_ || !link_->is_dialled) return nothing;
    MqttConnection& connection = link_->connection;
    connection.read(events);
    const bool was_answered = take_acknowledgements(traffic);
    if (connection.is_accepted && !connection.end) {
      traffic.answer_probes({});
      publish_all(traffic);
    }
    connection.write();
    if (connection.end) {
      conclude(traffic);
      return nothing;
    }
    if (!was_answered && traffic.in_flight() > 0 && connection.is_draining()) traffic.note_progress();
    return connection.awaited();
  }

  Verdict explain_stall() const override {
    if (in_flight_.empty()) return unreachable("no answer within " + format_duration(timeout_));
    return {.outcome = Outcome::failed,
            .error = "the MQTT broker acknowledged nothing for " + format_duration(timeout_),
            .timed_out = true};
  }

  void disconnect() override {
    // One that is still dialling holds no messages, and may yet get past an address that never answers.
    if (link_ && link_->is_dialled) link_.reset();
    in_flight_.clear();
  }

 private:
  struct Link {
    explicit Link(const MqttOptions& options) : connection(options) {}

    MqttConnection connection;  // the dialling thread's until that is done
    std::atomic<bool> is_dialled = false;
    bool was_used = false;
  };

  Verdict unreachable(std::string_view why, std::string reply = "") const {
    return {.outcome = Outcome::unavailable,
            .error = fmt::format("cannot connect to the MQTT broker at {}: {}", options_.address.text(), why),
            .reply = std::move(reply),
            .sink_wide = true};
  }

  void dial(Traffic& traffic) {
    link_ = std::make_shared<Link>(options_);
    dialling_ = run_aside([link = link_, bell = bell_]() mutable {
      link->connection.dial();
      link->is_dialled = true;
      bell->ring();
      // Now and not at the thread's end, which could come after the process has shut OpenSSL down.
      link.reset();
      OPENSSL_thread_stop();
    });
    traffic.note_new_connection();
  }

  bool take_acknowledgements(Traffic& traffic) {
    auto& acknowledgements = link_->connection.acknowledgements;
    if (acknowledgements.empty()) return false;
    const Verdict delivered;
    for (const auto& answer : acknowledgements) {
      const auto entry = in_flight_.extract(answer.packet_id);
      if (entry.empty()) continue;
      if (answer.reason_code < MQTT_RC_UNSPECIFIED) {
        traffic.answer(*entry.mapped(), delivered);
      } else {
        traffic.answer(*entry.mapped(), verdict_of(answer, "refused it", has_one_topic_));
      }
    }
    acknowledgements.clear();
    return true;
  }

  // Never more than the broker allows, so the library holds nothing back.
  void publish_all(Traffic& traffic) {
    const MqttConnection& connection = link_->connection;
    while (in_flight_.size() < connection.in_flight_max && !connection.end) {
      Traffic::Item* item = traffic.next();
      if (!item) return;
      publish(*item, traffic);
    }
  }

  void publish(Traffic::Item& item, Traffic& traffic) {
    MqttConnection& connection = link_->connection;
    const Parcel& parcel = item.parcel();
    const auto topic = fill_in_topic(options_.topic, parcel.envelope.topic);
    MqttProperties properties;
    for_each_label(parcel, "", [&](std::string_view name, std::string_view value) { properties.add(name, value); });
    if (!parcel.ordering_key.empty()) properties.add("outbox_ordering_key", parcel.ordering_key);
    if (!parcel.envelope.content_type.empty()) properties.set_content_type(parcel.envelope.content_type);

    if (!properties.is_complete() || topic.size() > UINT16_MAX)
      return traffic.refuse(item, "its topic or an attribute is longer than the 65,535 bytes that MQTT allows");
    if (properties.packet_size(topic, parcel.payload) > connection.packet_size_max) {
      return traffic.refuse(item, fmt::format("with its topic and properties, it is larger than the MQTT broker's "
                                              "maximum packet size of {} bytes",
                                              connection.packet_size_max));
    }
    if (const auto packet_id = connection.publish(topic, parcel.payload, properties)) {
      traffic.mark_sent(item);
      in_flight_.emplace(*packet_id, &item);
      link_->was_used = true;
    }
  }

  void conclude(Traffic& traffic) {
    const MqttConnection::Answer end = *link_->connection.end;
    const bool was_used = link_->was_used;
    disconnect();
    if (!was_used) {
      traffic.give_up(end.reason_code == 0 ? unreachable(end.detail)
                                           : unreachable(describe_mqtt_reason(end.reason_code), end.detail));
    } else if (traffic.in_flight() == 0) {
      bell_->ring();  // nothing is lost, and what waits gets a new connection
    } else if (end.reason_code == 0) {
      traffic.give_up({Outcome::failed, "the connection to the MQTT broker broke: " + end.detail});
    } else {
      traffic.give_up(verdict_of(end, "disconnected", has_one_topic_));
    }
  }

  const MqttOptions options_;
  Duration timeout_;
  bool has_one_topic_;
  std::shared_ptr<const Bell> bell_;
  std::shared_ptr<Link> link_;
  std::future<void> dialling_;
  std::unordered_map<std::uint16_t, Traffic::Item*> in_flight_;  // by packet id
};

}  // namespace

std::unique_ptr<Driver> MqttOptions::make_driver(asio::io_context& shard, const SinkPolicy& policy) const {
  const auto bell = std::make_shared<const Bell>();
  return make_broker_driver(shard, policy.timeout, in_flight_per_key, bell,
                            std::make_unique<MqttBroker>(*this, policy.timeout, bell));
}

}  // namespace outbox::deliver
