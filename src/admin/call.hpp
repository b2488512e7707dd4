#pragma once

#include "core/json/writer.hpp"
#include "http/server/request.hpp"
#include "http/server/response.hpp"
#include "store/client.hpp"

namespace outbox::admin {

// What a handler of /v1 gets.
struct Call {
  store::Client& store;
  const std::vector<SinkPolicy>& sinks;  // those that are configured
  http::Request& request;
  std::string subject;  // the sink or the message id in the path
  json::Writer reply;
};

}  // namespace outbox::admin
