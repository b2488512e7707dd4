#pragma once

#include <functional>

#include "http/client/client.hpp"

namespace outbox::deliver {

// An access token, or why there is none.
struct Grant {
  std::string token;
  Duration lifetime = 1h;  // for an issuer that does not say
  http::Reply failure;     // as a request that needed the token would end
};

struct TokenClients {
  http::Client usual;
  http::Client direct;  // for metadata servers, which no proxy can reach
};

struct TokenSource {
  std::function<Task<Grant>(TokenClients&)> fetch;  // none if no token is needed
  http::ClientOptions client;
};

using Form = std::vector<std::pair<std::string, std::string>>;

// Posts a form to an OAuth 2 token endpoint.
Task<Grant> request_token(http::Client& client, std::string url, Form form, std::vector<std::string> headers);
// Reads the token from the member `token_name` of a reply from `url`.
Grant grant_of(const http::Reply& reply, const std::string& url, std::string_view token_name = "access_token");
Grant no_grant(std::string_view why);

// Keeps one token, and fetches the next before it expires, one fetch at a time. Owned by one shard.
class TokenCache {
 public:
  using GrantPointer = std::shared_ptr<const Grant>;

  TokenCache(Executor shard, TokenSource source);

  Task<GrantPointer> get();
  // For a token that was refused. Does nothing if it has been replaced since.
  void discard(const GrantPointer& grant);
  void abort();

 private:
  struct Fetch {
    explicit Fetch(Executor shard) : done(shard, Timer::time_point::max()) {}
    Timer done;  // cancelled to wake all who wait
    GrantPointer grant;
  };

  bool has_valid_token() const { return current_ && Timer::clock_type::now() < expires_; }
  Task<GrantPointer> refresh();

  Executor shard_;
  TokenSource source_;
  TokenClients clients_;
  GrantPointer current_;
  Timer::time_point refresh_due_, expires_;
  std::shared_ptr<Fetch> fetch_;
};

// Keeps a reply from quoting the call's Authorization header.
void mask_credentials(const http::Call& call, http::Reply& reply);

}  // namespace outbox::deliver
