#pragma once

#include "http/server/service.hpp"
#include "ingest/gate.hpp"
#include "metrics/probes.hpp"
#include "store/client.hpp"

namespace outbox::ingest {

inline constexpr auto endpoints =
    std::to_array<http::Endpoint>({{"POST", "/ingest"}, {"POST", "/ingest/*"}, {"GET", "/health"}, {"GET", "/ready"}});

// The ingest listener's routes, on one shard.
class Service final : public http::Service {
 public:
  Service(store::Client& store, const Clock& clock, const std::atomic<bool>& draining)
      : store_(store), clock_(clock), draining_(draining) {}

  void configure(const Options& options);

  std::size_t admit(const http::Request& request) override;
  Task<> handle(http::Request& request, http::Response& response) override;
  void note_refusal(Code code, http::Response& response) override;

  const IngestProbe& probe() const { return probe_; }

 private:
  void refuse_while_draining() const;
  Admission authenticate(const http::Request& request) const;
  Task<> accept(http::Request& request, http::Response& response);
  Task<> report_health(const http::Request& request, http::Response& response);

  Options options_;
  Gate gate_{options_};
  store::Client& store_;
  const Clock& clock_;
  const std::atomic<bool>& draining_;
  IngestProbe probe_;
};

}  // namespace outbox::ingest
