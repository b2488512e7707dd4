#pragma once

#include "core/policy/verdict.hpp"
#include "deliver/tokens.hpp"

namespace outbox::deliver {

// For a call that got no status.
Verdict verdict_of_failure(const http::Reply& reply);

// An HTTP client that sends a bearer token with each call, if it has a source of them.
class BearerClient {
 public:
  BearerClient(Executor shard, const http::ClientOptions& options, TokenSource source);

  // After a 401 it tries once more, with a new token. Without a token the destination counts as unreachable.
  Task<http::Reply> send(http::Call& call) { return tokens_ ? send_with_token(call) : client_.send(call); }
  // Tries the token and the connection, and sends `url` no request.
  Task<Verdict> probe(std::string url);
  void abort();

 private:
  Task<http::Reply> send_with_token(http::Call& call);

  http::Client client_;
  std::optional<TokenCache> tokens_;
};

}  // namespace outbox::deliver
