#pragma once

#include "http/server/service.hpp"
#include "metrics/probes.hpp"
#include "store/client.hpp"

namespace outbox::admin {

struct Options {
  std::string token;
  std::vector<SinkPolicy> sinks;
  // Asks each shard for its counters.
  std::function<Task<IngestProbe>()> collect_ingest;
};

// The admin listener's routes, on one shard.
class Service final : public http::Service {
 public:
  Service(const Options& options, store::Client& store) : options_(options), store_(store) {}

  std::size_t admit(const http::Request& request) override;
  Task<> handle(http::Request& request, http::Response& response) override;

 private:
  void authorize(const http::Request& request) const;

  const Options& options_;
  store::Client& store_;
};

}  // namespace outbox::admin
