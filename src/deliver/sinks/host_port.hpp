#pragma once

#include <cctype>

#include "core/text.hpp"
#include "core/units.hpp"

namespace outbox::deliver {

struct HostPort {
  // "HOST", "HOST:PORT" or "[IPv6]:PORT".
  static std::optional<HostPort> parse(std::string_view text, std::uint16_t default_port) {
    const bool is_bracketed = text.starts_with('[') && text.find(']') != std::string_view::npos;
    const auto host_end = is_bracketed ? text.find(']') + 1 : std::min(text.find(':'), text.size());
    const auto host = is_bracketed ? text.substr(1, host_end - 2) : text.substr(0, host_end);
    const auto rest = text.substr(host_end);
    const auto port = rest.empty() ? default_port : rest.starts_with(':') ? parse_count(rest.substr(1)).value_or(0) : 0;
    const auto is_allowed = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || c == ':';
    };
    if (host.empty() || !std::ranges::all_of(host, is_allowed) || port == 0 || port > UINT16_MAX) return std::nullopt;
    return HostPort{std::string(host), static_cast<std::uint16_t>(port)};
  }

  std::string text() const {
    return (host.find(':') == std::string::npos ? host : '[' + host + ']') + ':' + std::to_string(port);
  }

  std::string host;
  std::uint16_t port = 0;
};

}  // namespace outbox::deliver
