#pragma once

#include "deliver/format.hpp"
#include "deliver/options.hpp"
#include "http/client/options.hpp"

namespace outbox::deliver {

struct HttpOptions final : Destination {
  std::string describe() const override { return "POST to " + http::origin_of(url); }
  std::unique_ptr<Driver> make_driver(boost::asio::io_context& shard, const SinkPolicy& policy) const override;

  std::string url;
  Format format = Format::single;
  std::vector<std::pair<std::string, std::string>> headers;
  http::ClientOptions client;
};

}  // namespace outbox::deliver
