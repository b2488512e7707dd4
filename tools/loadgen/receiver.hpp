#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "loadgen/bodies.hpp"
#include "loadgen/event_loop.hpp"
#include "loadgen/http.hpp"
#include "loadgen/ledger.hpp"
#include "loadgen/random.hpp"
#include "loadgen/socket.hpp"

namespace loadgen {

struct ReceiverOptions {
  std::uint16_t port = 0;  ///< On loopback. Zero picks a free one.
  Format format = Format::single;
  Duration delay{};        ///< Before each reply.
  double fault_share = 0;  ///< Of requests, spread evenly over 500, 503, and hanging up before or after taking it.
};

/// The destination of the agent's `http` sink. It hands every payload that it takes to the ledger.
/// It is down, and refuses connections, until `listen`.
class Receiver final : private Watcher {
 public:
  Receiver(EventLoop& loop, Ledger& ledger, const ReceiverOptions& options, std::uint64_t seed);
  ~Receiver() override;

  void listen();

  const Url& url() const { return port_.url(); }
  std::uint64_t faults() const { return faults_; }

 private:
  class Session;

  void on_ready(std::uint32_t epoll_events) override;

  /// Returns the response, or nothing to hang up.
  std::string_view respond(const HttpMessage& request);
  void take(const HttpMessage& request);

  EventLoop& loop_;
  Ledger& ledger_;
  ReceiverOptions options_;
  Random random_;
  ReservedPort port_;
  std::vector<std::unique_ptr<Session>> sessions_;
  std::vector<Session*> closed_sessions_;
  std::vector<std::string_view> payloads_;
  std::uint64_t faults_ = 0;
};

}  // namespace loadgen
