#pragma once

#include <memory>
#include <unordered_set>

#include "core/units.hpp"
#include "http/server/service.hpp"

namespace outbox::http {

// Shared by all the shards of one listener.
struct Limits {
  Budget connections{10'000};
  Budget body_bytes{256 * MiB};
  Duration without_progress = 60s;
};

class Connection;

// One shard's connections of one listener.
class Server {
 public:
  Server(Executor shard, Service& service, Limits& limits)
      : shard_(shard), service_(service), limits_(limits), tasks_(shard) {}

  Executor executor() const { return shard_; }

  // Serves an accepted socket, and closes it in the end.
  void adopt(int descriptor, bool is_ipv6);
  // Closes idle connections, gives requests in progress until `deadline`, and ends when none is left.
  Task<> stop(Timer::time_point deadline);

 private:
  Task<> serve(std::shared_ptr<Connection> connection);

  Executor shard_;
  Service& service_;
  Limits& limits_;
  std::unordered_set<Connection*> connections_;
  TaskGroup tasks_;
  bool stopping_ = false;
};

}  // namespace outbox::http
