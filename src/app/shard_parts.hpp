#pragma once

#include "admin/service.hpp"
#include "app/config/config.hpp"
#include "deliver/publishers.hpp"
#include "http/server/server.hpp"
#include "ingest/service.hpp"
#include "runtime/shard.hpp"

namespace outbox::app {

// What all shards of an agent are given.
struct Commons {
  store::StoreThread& store;
  const Clock& clock;
  admin::Agent& agent;
  http::Limits ingest_limits, admin_limits;
  std::atomic<bool> draining = false;
};

// One shard and all that it owns. Its tasks belong on its executor.
class ShardParts {
 public:
  ShardParts(std::size_t number, Commons& commons);

  Executor executor() { return thread.executor(); }

  Task<> configure_listeners(const Config& config, admin::Options admin_options);
  Task<> configure_store(const store::Options& options);
  Task<> configure_publishers(std::vector<deliver::SinkOptions> sinks);
  Task<IngestProbe> copy_probe() const;
  // Ends when the store has done with all that this shard has given it so far.
  Task<> await_store();
  Task<> stop(Timer::time_point deadline);

  Shard thread;

 private:
  store::Client store_;
  ingest::Service ingest_;
  admin::Service admin_;
  deliver::Publishers publishers_;

 public:
  http::Server ingest_server, admin_server;
};

// From outside the shards: runs `task` on one, waits, and throws what it throws.
void run_and_wait(const Executor& shard, Task<> task);

}  // namespace outbox::app
