#pragma once

#include <map>

#include "core/policy/verdict.hpp"
#include "deliver/format.hpp"
#include "deliver/options.hpp"
#include "deliver/sinks/http/compression.hpp"
#include "http/client/options.hpp"

namespace outbox::deliver {

// The client credentials grant.
struct OAuth2Options {
  std::string token_url, client_id, client_secret;
  bool credentials_in_body = false;  // instead of Basic authentication
  std::vector<std::pair<std::string, std::string>> parameters;
  http::ClientOptions client;
};

struct HttpOptions final : Destination {
  std::string describe() const override { return "POST to " + http::origin_of(url); }
  std::unique_ptr<Driver> make_driver(boost::asio::io_context& shard, const SinkPolicy& policy) const override;

  std::string url;
  Format format = Format::single;
  std::vector<std::pair<std::string, std::string>> headers;
  Compression compression = Compression::none;
  std::vector<std::string> signing_keys;  // decoded
  std::optional<OAuth2Options> oauth2;
  std::map<unsigned, Outcome> statuses;
  http::ClientOptions client;
};

}  // namespace outbox::deliver
