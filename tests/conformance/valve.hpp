#pragma once

#include <mutex>
#include <thread>

#include "conformance/endpoint.hpp"
#include "loadgen/descriptor.hpp"

namespace outbox::test {

// A TCP relay on loopback that puts any server into an Endpoint's conditions. It keeps its port while it is down.
// Being mute lets new connections be set up only if the server has nothing to say, so connect first.
class Valve {
 public:
  explicit Valve(std::uint16_t server_port);
  ~Valve();

  std::uint16_t port() const { return port_; }
  // Leaving `mute` or `hung` cuts the connections, since what was withheld from them is gone.
  void set(Endpoint::Condition condition);

 private:
  struct Link {
    loadgen::Descriptor client, server;
    std::string to_client, to_server;
  };

  void relay(const std::stop_token& stop);
  void accept_link();

  std::uint16_t server_port_;
  std::uint16_t port_ = 0;
  loadgen::Descriptor reservation_, listener_;
  std::mutex mutex_;
  Endpoint::Condition condition_ = Endpoint::Condition::down;
  std::vector<Link> links_;
  std::jthread thread_;
};

}  // namespace outbox::test
