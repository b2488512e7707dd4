#pragma once

#include <filesystem>
#include <variant>

#include "core/policy/sink_policy.hpp"
#include "http/client/options.hpp"

namespace outbox::deliver {

enum class Format { single, ndjson, json_array, cloudevents };

// Workers claim and settle through the admin API, so there is no driver.
struct PullOptions {};

struct HttpOptions {
  std::string url;
  Format format = Format::single;
  std::vector<std::pair<std::string, std::string>> headers;
  http::ClientOptions client;
};

struct FileOptions {
  std::filesystem::path path;
  Format format = Format::ndjson;
};

struct SinkOptions {
  SinkPolicy policy;
  std::variant<PullOptions, HttpOptions, FileOptions> destination;
};

}  // namespace outbox::deliver
