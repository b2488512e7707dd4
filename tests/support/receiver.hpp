#pragma once

#include <chrono>
#include <memory>

#include "support/wire.hpp"

namespace outbox::test {

struct Received : HttpMessage {
  std::size_t number = 0;  // from 0, in the order of arrival
  std::chrono::steady_clock::time_point arrived;
  int status = 0;  // as answered; 0 after `hang` and `drop`
};

struct Reply {
  enum class Action { answer, hang, drop };
  // Says nothing until the sender gives up or the receiver goes down.
  static Reply hang() { return {.status = 0, .action = Action::hang}; }
  // Closes the connection without a word.
  static Reply drop() { return {.status = 0, .action = Action::drop}; }

  int status = 200;
  Headers headers;
  std::string body;
  Action action = Action::answer;
};

struct ReceiverOptions {
  bool starts_down = false;
  bool tls = false;  // with a new certificate for 127.0.0.1 and localhost
  // If set, a slow link: it reads this much, through a receive buffer of that size, after each `read_pause`.
  std::size_t read_size = 0;
  std::chrono::microseconds read_pause{};
  std::string client_ca;  // if set, a PEM file, and clients need a certificate that it vouches for
};

// An HTTP server on loopback, with a thread for each connection. It keeps its port while it is down.
class Receiver {
 public:
  // Called for one whole request at a time, so it needs no lock for its own state.
  using Script = std::function<Reply(const Received&)>;

  // With no script it answers 200.
  explicit Receiver(Script script = {}, ReceiverOptions options = {});
  ~Receiver();

  std::string url(std::string_view path = "/") const;
  // The PEM file that a client must trust.
  std::string certificate_file() const;

  void set_script(Script script);
  // Cuts every connection and refuses new ones.
  void go_down();
  void come_up();

  // Those that the script has seen.
  std::vector<Received> requests() const;
  std::size_t request_count() const;
  // The bodies that were answered with 2xx.
  std::vector<std::string> accepted_bodies() const;

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace outbox::test
