#pragma once

#include "http/server/service.hpp"
#include "ingest/options.hpp"
#include "metrics/probes.hpp"
#include "store/client.hpp"

namespace outbox::ingest {

// The ingest listener's routes, on one shard.
class Service final : public http::Service {
 public:
  Service(const Options& options, store::Client& store) : options_(options), store_(store) {}

  std::size_t admit(const http::Request& request) override;
  Task<> handle(http::Request& request, http::Response& response) override;
  void note_refusal(Code code) override { ++probe_.refusals[static_cast<std::size_t>(code)]; }

  const IngestProbe& probe() const { return probe_; }

 private:
  Task<> accept(http::Request& request, http::Response& response);
  Task<> report_health(const http::Request& request, http::Response& response);

  const Options& options_;
  store::Client& store_;
  IngestProbe probe_;
};

}  // namespace outbox::ingest
