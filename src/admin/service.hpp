#pragma once

#include <map>

#include "admin/route.hpp"
#include "http/server/service.hpp"

namespace outbox::admin {

struct Options {
  std::string token;
  std::vector<SinkPolicy> sinks;
  std::map<std::string, std::vector<std::string>> worker_tokens;  // by pull sink
};

// All that the listener serves. "/" stands for the page and its files.
std::vector<http::Endpoint> endpoints();

// The admin listener's routes, on one shard.
class Service final : public http::Service {
 public:
  Service(store::Client& store, Agent& agent) : store_(store), agent_(agent) {}

  // Ends the claims that wait on a sink which is no longer of type pull, or whose token no longer opens it.
  void configure(Options options);

  std::size_t admit(const http::Request& request) override;
  Task<> handle(http::Request& request, http::Response& response) override;

 private:
  bool is_authorized(const http::Request& request) const;
  void authorize(const http::Request& request) const;

  std::shared_ptr<const Options> options_;  // a call keeps those that it began with
  store::Client& store_;
  Agent& agent_;
  OpenClaims open_claims_;
};

}  // namespace outbox::admin
