#pragma once

#include <map>

#include "admin/call.hpp"
#include "http/server/service.hpp"

namespace outbox::admin {

struct Options {
  std::string token;
  std::vector<SinkPolicy> sinks;
  std::map<std::string, std::vector<std::string>> worker_tokens;  // by pull sink
};

// The admin listener on one shard: it checks a request's token, and hands it to its route.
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
