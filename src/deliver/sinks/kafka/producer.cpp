#include "deliver/sinks/kafka/producer.hpp"

#include <array>

#include <fmt/core.h>

#include "core/text.hpp"
#include "deliver/sinks/kafka/tsan_threads.hpp"

namespace outbox::deliver {
namespace {

using Configuration = KafkaHandle<rd_kafka_conf_t, rd_kafka_conf_destroy>;

struct Property {
  const char* name;
  const char* value;
};

constexpr auto defaults = std::to_array<Property>({
    {"client.id", "outboxd"},
    {"partitioner", "murmur2_random"},       // as Java's client
    {"linger.ms", "1"},                      // batches come ready-made
    {"sticky.partitioning.linger.ms", "1"},  // or all that is in flight would go to one partition
    {"socket.nagle.disable", "true"},
    {"socket.keepalive.enable", "true"},
    {"queue.buffering.max.kbytes", "65536"},
    {"topic.metadata.propagation.max.ms", "0"},  // or a missing topic would hold up whole batches
});

// The library must never drop a message and carry on with the next, which may have the same key. So it retries
// for ever and stops at the first refusal, and the driver does the timing out.
constexpr auto fixed = std::to_array<Property>({
    {"acks", "all"},
    {"request.required.acks", "all"},
    {"enable.idempotence", "true"},
    {"enable.gapless.guarantee", "true"},
    {"message.timeout.ms", "0"},
    {"delivery.timeout.ms", "0"},
    {"retries", "2147483647"},
    {"message.send.max.retries", "2147483647"},
    {"delivery.report.only.error", "false"},
    {"log.queue", "true"},
});

constexpr auto refused = std::to_array<Property>({
    {"bootstrap.servers", "use the key brokers"},
    {"metadata.broker.list", "use the key brokers"},
    {"transactional.id", "the sink does not use transactions"},
    {"queuing.strategy", "the sink keeps messages in order"},
    {"enabled_events", "the sink depends on it"},
    {"test.mock.num.brokers", "messages would count as delivered and be lost"},
    {"debug", "its output may hold secrets"},
});

bool is_secret(std::string_view name) {
  return name.find("password") != std::string_view::npos || name.find("secret") != std::string_view::npos ||
         name.ends_with(".pem") || name.ends_with(".config");
}

void check_allowed(std::string_view given_name, std::string_view value) {
  // The library takes a topic's properties with this prefix too.
  const auto name = given_name.substr(given_name.starts_with("topic.") ? 6 : 0);
  const auto refuse = [&](std::string_view why) {
    throw std::runtime_error(fmt::format("'{}' cannot be set: {}", printable(given_name), why));
  };
  if (name.find('\0') != std::string_view::npos) refuse("it is no property of librdkafka");
  for (const Property& property : refused) {
    if (name == property.name) refuse(property.value);
  }
  for (const Property& property : fixed) {
    if (name == property.name && value != property.value && !(name.ends_with("acks") && value == "-1"))
      refuse(fmt::format("it is always {}, so that no message is lost or reordered", property.value));
  }
  if (name == "partitioner" && value == "random") refuse("random would spread a key over partitions");
}

void set(const Configuration& configuration, const char* name, const char* value) {
  std::array<char, 512> error{};
  const auto result = rd_kafka_conf_set(configuration.get(), name, value, error.data(), error.size());
  if (result == RD_KAFKA_CONF_OK) return;
  if (result == RD_KAFKA_CONF_UNKNOWN)
    throw std::runtime_error(
        fmt::format("'{}' is no property of librdkafka {}", printable(name), rd_kafka_version_str()));
  throw std::runtime_error(
      fmt::format("'{}' is not valid{}", name, is_secret(name) ? "" : ": " + printable(error.data())));
}

}  // namespace

Producer make_producer(const KafkaOptions& options) {
  Configuration configuration(rd_kafka_conf_new());
  for (const Property& property : defaults) set(configuration, property.name, property.value);
  for (const auto& [name, value] : options.properties) {
    check_allowed(name, value);
    set(configuration, name.c_str(), value.c_str());
  }
  for (const Property& property : fixed) set(configuration, property.name, property.value);
  if (!options.brokers.empty()) set(configuration, "bootstrap.servers", options.brokers.c_str());
  rd_kafka_conf_set_events(configuration.get(), RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_ERROR | RD_KAFKA_EVENT_LOG);
  // Lines that miss the queue would go to standard error.
  rd_kafka_conf_set_log_cb(configuration.get(), [](const rd_kafka_t*, int, const char*, const char*) {});

  std::array<char, 512> error{};
  Producer producer(rd_kafka_new(RD_KAFKA_PRODUCER, configuration.get(), error.data(), error.size()));
  if (!producer) throw std::runtime_error(without_secrets(error.data(), options));
  std::ignore = configuration.release();  // now the producer's
  rd_kafka_set_log_queue(producer.get(), nullptr);
  return producer;
}

std::string without_secrets(std::string text, const KafkaOptions& options) {
  Secrets secrets;
  for (const auto& [name, value] : options.properties) {
    if (is_secret(name)) secrets.add(value);
  }
  return printable(secrets.mask(std::move(text)), 512);
}

// Some combinations and all files are checked only when a producer is made.
std::optional<std::string> KafkaOptions::objection_to_properties() const {
  if (properties.empty()) return std::nullopt;
  KafkaOptions offline = *this;
  offline.brokers.clear();
  try {
    make_producer(offline);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return std::nullopt;
}

}  // namespace outbox::deliver
