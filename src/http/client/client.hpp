#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/units.hpp"
#include "http/client/options.hpp"
#include "runtime/task.hpp"

namespace outbox::http {

struct Call {
  std::string_view url;
  std::vector<std::string> headers;      // "Name: value"
  std::optional<std::string_view> body;  // with one it is a POST, and without a GET
};

struct Reply {
  enum class Failure {
    none,
    unreachable,  // nothing was sent: DNS, the connection or TLS failed
    lost,         // the request may have arrived
    timed_out,    // likewise
  };

  static Reply unreachable(std::string why) { return {Failure::unreachable, std::move(why)}; }

  Failure failure = Failure::none;
  std::string error;
  unsigned status = 0;
  std::string body;
  Duration retry_after{};
};

// Outbound HTTP over a pool of connections. Owned by one shard, which it never blocks.
class Client {
 public:
  Client(Executor shard, ClientOptions options);
  ~Client();

  // `call` must outlive the wait.
  Task<Reply> send(const Call& call);
  // Makes a connection, through any tunnel and TLS, and closes it without a request. The reply has no status.
  Task<Reply> connect(std::string_view url);
  // Ends every call in progress as lost, and fails any later one.
  void abort();

 private:
  class Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace outbox::http
