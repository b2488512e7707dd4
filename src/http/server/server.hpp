#pragma once

#include <memory>
#include <unordered_set>

#include "core/log.hpp"
#include "core/units.hpp"
#include "http/server/service.hpp"

namespace outbox::http {

// Shared by all the shards of one listener.
struct Limits {
  Budget connections{10'000};
  Budget body_bytes{256 * MiB};
  Duration without_progress = 60s;
  Budget head_bytes{64 * MiB};  // of headers and unparsed input, beyond what each connection may always have
  Budget large_buffers{1024};   // connections that read much at a time
};

class Connection;
class TlsContext;

// What the connections of one Server have in common.
struct Site {
  Service& service;
  Limits& limits;
  std::shared_ptr<const TlsContext> tls;  // none for plain HTTP
  log::Summary tls_failures;
};

// One shard's connections of one listener.
class Server {
 public:
  Server(Executor shard, Service& service, Limits& limits) : shard_(shard), site_{service, limits}, tasks_(shard) {}

  Executor executor() const { return shard_; }

  // Connections that are open keep the certificate that they began with.
  void use_tls(std::shared_ptr<const TlsContext> context) { site_.tls = std::move(context); }

  // Serves an accepted socket, and closes it in the end.
  void adopt(int descriptor, bool is_ipv6);
  // Closes idle connections, gives requests in progress until `deadline`, and ends when none is left.
  Task<> stop(Timer::time_point deadline);

 private:
  Task<> serve(std::shared_ptr<Connection> connection);

  Executor shard_;
  Site site_;
  std::unordered_set<Connection*> connections_;
  TaskGroup tasks_;
  bool stopping_ = false;
};

}  // namespace outbox::http
