#pragma once

#include "http/server/request.hpp"
#include "http/server/response.hpp"
#include "runtime/task.hpp"

namespace outbox::http {

struct Endpoint {
  std::string_view method;
  std::string_view path;  // "*" stands for any one segment
};

// What a listener serves. Each shard has its own instance. To refuse, throw a Refusal from either step.
class Service {
 public:
  virtual ~Service() = default;

  // Sees the request before its body is read, and returns the largest body to accept.
  virtual std::size_t admit(const Request& request) = 0;
  virtual Task<> handle(Request& request, Response& response) = 0;
  // Sees each refusal, and may add to its reply.
  virtual void note_refusal(Code /*code*/, Response& /*response*/) {}
};

}  // namespace outbox::http
