#pragma once

#include <optional>

#include "deliver/options.hpp"

namespace outbox::deliver {

struct KafkaOptions final : Destination {
  std::string describe() const override { return "produce to Kafka topic " + topic + " at " + brokers; }
  std::unique_ptr<Driver> make_driver(boost::asio::io_context& shard, const SinkPolicy& policy) const override;

  // Nothing if that makes a name which Kafka does not allow.
  std::optional<std::string> topic_for(std::string_view message_topic) const;
  // What is wrong with `properties`, without any secret. Reaches no broker.
  std::optional<std::string> objection_to_properties() const;

  std::string brokers;  // "HOST:PORT,HOST:PORT"
  std::string topic;
  std::vector<std::pair<std::string, std::string>> properties;  // librdkafka's
};

}  // namespace outbox::deliver
