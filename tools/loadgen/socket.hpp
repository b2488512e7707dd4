#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sys/socket.h>

#include "loadgen/descriptor.hpp"

namespace loadgen {

/// A server under test.
struct Url {
  bool redis = false;
  std::string host = "127.0.0.1";  ///< An IPv6 address keeps its brackets.
  std::uint16_t port = 0;
  bool tls = false;

  std::string authority() const { return host + ':' + std::to_string(port); }
};

/// Reads `http(s)://HOST:PORT` or `redis://HOST:PORT`.
std::optional<Url> parse_url(std::string_view text);

class Address {
 public:
  /// Resolves the host, preferring IPv4. Throws if it has no address.
  explicit Address(const Url& url);

  /// A non-blocking socket that has begun to connect here. A failure shows as an event on it.
  Descriptor start_connecting() const;
  bool has_tls() const { return has_tls_; }

 private:
  sockaddr_storage storage_{};
  socklen_t size_ = 0;
  bool has_tls_;
};

/// A loopback port that is bound but refuses connections until somebody listens on it.
///
/// While it exists the kernel gives the port to nobody else, so it is still free after any number of restarts.
/// Another process may listen on it with `SO_REUSEADDR`.
class ReservedPort {
 public:
  /// Zero picks a free port.
  explicit ReservedPort(std::uint16_t port = 0);

  const Url& url() const { return url_; }
  int fd() const { return socket_.get(); }

 private:
  Descriptor socket_;
  Url url_;
};

}  // namespace loadgen
