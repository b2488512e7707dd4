#include "loadgen/http.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "loadgen/text.hpp"

namespace loadgen {
namespace {

constexpr std::size_t head_size_max = 128 << 10;

bool equals_ignoring_case(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, {}, [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
}

[[noreturn]] void reject_header(std::string_view line) {
  throw std::runtime_error("cannot handle the HTTP header " + excerpt(line));
}

void read_header(std::string_view line, HttpMessage& message) {
  const std::size_t colon = line.find(':');
  if (colon == std::string_view::npos) reject_header(line);
  const std::string_view name = line.substr(0, colon);
  const std::string_view value = trim(line.substr(colon + 1));

  if (equals_ignoring_case(name, "content-length")) {
    const auto body_size = parse_integer<std::uint32_t>(value);
    if (!body_size) reject_header(line);
    message.size = *body_size;
  } else if (equals_ignoring_case(name, "outbox-message-id")) {
    message.message_id = value;
  } else if (equals_ignoring_case(name, "connection")) {
    message.closes = equals_ignoring_case(value, "close");
  } else if (equals_ignoring_case(name, "expect")) {
    message.expects_continue = true;
  } else if (equals_ignoring_case(name, "transfer-encoding") || equals_ignoring_case(name, "content-encoding")) {
    reject_header(line);
  }
}

}  // namespace

int HttpMessage::status() const {
  constexpr std::size_t offset = std::string_view("HTTP/1.1 ").size();
  if (!start_line.starts_with("HTTP/1.") || start_line.size() < offset) return 0;
  return parse_integer<int>(start_line.substr(offset, 3)).value_or(0);
}

std::optional<HttpMessage> parse_http(std::string_view input) {
  std::string_view rest = input;
  HttpMessage message;
  while (const auto line = take_line(rest)) {
    if (message.start_line.empty()) {
      message.start_line = *line;
    } else if (!line->empty()) {
      read_header(*line, message);
    } else {
      if (rest.size() >= message.size) message.body = rest.substr(0, message.size);
      message.size += input.size() - rest.size();
      return message;
    }
  }
  if (input.size() > head_size_max) throw std::runtime_error("an HTTP head does not end: " + excerpt(input));
  return std::nullopt;
}

}  // namespace loadgen
