#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace outbox::http {

// Where a listener binds. It takes no name but "localhost", so that starting never waits for DNS.
struct Address {
  // "127.0.0.1:3000", "[::1]:3000", "localhost:3000", or ":3000" for every IPv4 interface.
  static std::optional<Address> parse(std::string_view text);

  bool is_loopback() const;
  std::string text() const;
  // How a program on this machine reaches it.
  std::string local_url(bool has_tls = false) const;

  std::string ip = "127.0.0.1";
  std::uint16_t port = 0;  // 0 lets the system choose
};

}  // namespace outbox::http
