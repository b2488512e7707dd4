#pragma once

#include <map>

#include "core/json/writer.hpp"
#include "http/server/request.hpp"
#include "http/server/response.hpp"
#include "metrics/probes.hpp"
#include "store/client.hpp"

namespace outbox::admin {

// What the admin API asks of the agent as a whole. Any shard may call.
class Agent {
 public:
  virtual ~Agent() = default;

  // The sum of the shards' counters.
  virtual Task<IngestProbe> collect_ingest() = 0;
  virtual bool is_draining() const = 0;
  // Ends once every message that was let in before is stored.
  virtual Task<> set_draining(bool draining) = 0;
  // Returns the changed keys that take effect only after a restart. Refuses a broken file.
  virtual Task<std::vector<std::string>> reload() = 0;
};

// The claims of one shard's pull workers.
using OpenClaims = std::map<store::ClaimJob*, const http::Request*>;

// What a handler of /v1 gets.
struct Call {
  store::Client& store;
  const std::vector<SinkPolicy>& sinks;  // those that are configured
  http::Request& request;
  std::string subject;  // the sink or the message id in the path
  json::Writer reply;
  Agent& agent;
  OpenClaims& open_claims;
};

}  // namespace outbox::admin
