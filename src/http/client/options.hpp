#pragma once

#include <optional>
#include <string>

#include "core/units.hpp"

namespace outbox::http {

struct ClientOptions {
  Duration timeout = 30s;                // without progress, so that a slow link still finishes
  std::size_t reply_size_max = 1 * KiB;  // the rest is dropped
  std::string ca_file;                   // replaces the system's authorities
  std::string pinned_key;                // "sha256//…": trusts the server with this key, whatever its names and issuer
  std::string cert_file, key_file;       // to present to the server
  std::optional<std::string> proxy;      // empty for none; if unset, the environment decides
};

// "https://host:port": what may be shown of a URL, whose other parts can be secret. Empty unless it is a well-formed
// http:// or https:// URL.
std::string origin_of(const std::string& url);
inline bool is_http_url(const std::string& url) { return !origin_of(url).empty(); }
bool is_proxy_url(const std::string& url);

}  // namespace outbox::http
