#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace loadgen {

/// What this tool needs of an HTTP/1.1 request or response. The views point into the parsed input.
struct HttpMessage {
  std::string_view start_line;
  std::string_view message_id;  ///< `Outbox-Message-Id`
  bool closes = false;
  bool expects_continue = false;
  std::size_t size = 0;                  ///< Of the head and the whole body.
  std::optional<std::string_view> body;  ///< Absent until all of it is in the input.

  /// A response's status code, or 0.
  int status() const;
};

/// Parses the message at the front of `input`, or returns nothing while its head is incomplete.
/// Throws if the head is malformed, or announces a chunked or compressed body.
std::optional<HttpMessage> parse_http(std::string_view input);

}  // namespace loadgen
