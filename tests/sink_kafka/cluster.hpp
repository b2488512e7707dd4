#pragma once

#include <fmt/core.h>
#include <librdkafka/rdkafka.h>
// It must follow rdkafka.h.
#include <librdkafka/rdkafka_mock.h>

#include "conformance/endpoint.hpp"
#include "loadgen/process.hpp"
#include "support/agent.hpp"

namespace outbox::test {

// librdkafka's mock cluster with one broker. Topics that it has not heard of get four partitions.
class Cluster final : public Endpoint {
 public:
  Cluster() {
    rd_kafka_conf_t* configuration = rd_kafka_conf_new();
    rd_kafka_conf_set_log_cb(configuration, [](const rd_kafka_t*, int, const char*, const char*) {});
    host_ = rd_kafka_new(RD_KAFKA_PRODUCER, configuration, nullptr, 0);
    mock_ = rd_kafka_mock_cluster_new(host_, 1);
    rd_kafka_mock_topic_create(mock_, "events", 4, 1);
  }
  ~Cluster() override {
    rd_kafka_mock_cluster_destroy(mock_);
    rd_kafka_destroy(host_);
  }

  std::string address() const { return rd_kafka_mock_cluster_bootstraps(mock_); }
  std::string keys(std::string_view topic) const {
    return fmt::format("type = 'kafka'\nbrokers = '{}'\ntopic = '{}'\n", address(), topic);
  }
  std::string sink_toml() const override { return keys("events"); }
  std::size_t oversize() const override { return 1'100'000; }

  // The mock cannot stop reading, so it is hung in the same way as it is mute.
  void set(Condition condition) override {
    const bool is_silent = condition == Condition::mute || condition == Condition::hung;
    rd_kafka_mock_broker_set_rtt(mock_, 1, is_silent ? 600'000 : 0);
    if (is_down_ == (condition == Condition::down)) return;
    is_down_ = !is_down_;
    (is_down_ ? rd_kafka_mock_broker_set_down : rd_kafka_mock_broker_set_up)(mock_, 1);
  }

  void set_topic_error(const char* topic, rd_kafka_resp_err_t error) {
    rd_kafka_mock_topic_set_error(mock_, topic, error);
  }
  // One for each of the next produce requests.
  void answer_with(const std::vector<rd_kafka_resp_err_t>& errors) {
    constexpr std::int16_t produce = 0;
    rd_kafka_mock_push_request_errors_array(mock_, produce, errors.size(), errors.data());
  }

  void add_topic_of_one_partition(const char* name) { rd_kafka_mock_topic_create(mock_, name, 1, 1); }

  // As kcat shows them: topic, partition, key, headers and payload.
  std::vector<Json> records(const std::string& topic = "events") const {
    const Scratch scratch;
    loadgen::Process kcat({"/usr/bin/env", "kcat", "-F", scratch.write("none.conf", ""), "-C", "-b", address(), "-t",
                           topic, "-e", "-q", "-J", "-X", "fetch.wait.max.ms=5"},
                          scratch / "out");
    if (!eventually([&] { return !kcat.running(); }) || !kcat.succeeded())
      throw std::runtime_error("kcat failed: " + scratch.read("out"));
    std::vector<Json> found;
    for (const auto& line : lines_of(scratch.read("out"))) {
      if (line.starts_with('{')) found.emplace_back(line);
    }
    return found;
  }

  std::vector<std::string> payloads() override {
    std::vector<std::string> found;
    for (const Json& record : records()) found.push_back(record["payload"].text());
    return found;
  }

 private:
  rd_kafka_t* host_;
  rd_kafka_mock_cluster_t* mock_;
  bool is_down_ = false;
};

}  // namespace outbox::test
