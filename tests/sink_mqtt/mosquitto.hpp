#pragma once

#include <fmt/core.h>
#include <pwd.h>

#include "conformance/valve.hpp"
#include "loadgen/process.hpp"
#include "loadgen/socket.hpp"
#include "support/agent.hpp"

namespace outbox::test {

// A real broker behind a valve, and mosquitto_sub on a listener of its own.
class Mosquitto final : public Endpoint {
 public:
  // `settings` are those of the listener under test, or of the whole broker.
  explicit Mosquitto(std::string_view settings = "allow_anonymous true") {
    const auto configuration =
        files_.write("mosquitto.conf", fmt::format(R"(per_listener_settings true
user {}
log_type error
log_type subscribe
log_type information
max_queued_messages 100000
max_packet_size {}
set_tcp_nodelay true
listener {} 127.0.0.1
allow_anonymous true
listener {} 127.0.0.1
{}
)",
                                                   getpwuid(geteuid())->pw_name, packet_size_max, watched_.url().port,
                                                   tested_.url().port, settings));
    broker_.emplace(std::vector<std::string>{"/usr/sbin/mosquitto", "-c", configuration}, files_ / "log");
    await_log(" running");
    subscriber_.emplace(std::vector<std::string>{"/usr/bin/mosquitto_sub", "-h", "127.0.0.1", "-p",
                                                 std::to_string(watched_.url().port), "-V", "5", "-t", "#", "-F", "%j"},
                        files_ / "received");
    await_log(" 0 #");
  }

  static constexpr std::size_t packet_size_max = 100'000;

  std::string address() const { return fmt::format("127.0.0.1:{}", valve_.port()); }
  std::string sink_toml() const override {
    return fmt::format("type = 'mqtt'\nurl = 'mqtt://{}'\ntopic = 'site/{{topic}}'\n", address());
  }
  std::size_t oversize() const override { return packet_size_max; }
  void set(Condition condition) override { valve_.set(condition); }

  // As mosquitto_sub shows them: topic, properties and payload.
  std::vector<Json> messages() const {
    const auto text = files_.read("received");
    std::vector<Json> found;
    for (const auto& line : lines_of(text.substr(0, text.rfind('\n') + 1))) found.emplace_back(line);
    return found;
  }

  std::vector<std::string> payloads() override {
    std::vector<std::string> found;
    for (const Json& message : messages()) found.push_back(message["payload"].text());
    return found;
  }

 private:
  void await_log(std::string_view text) {
    const auto is_there = [&] { return files_.read("log").find(text) != std::string::npos; };
    if (!eventually([&] { return is_there() || !broker_->running(); }) || !is_there())
      throw std::runtime_error("mosquitto is not ready: " + files_.read("log"));
  }

  Scratch files_;
  loadgen::ReservedPort watched_, tested_;
  std::optional<loadgen::Process> broker_, subscriber_;
  Valve valve_{tested_.url().port};
};

}  // namespace outbox::test
