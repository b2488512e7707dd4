#include "http/percent.hpp"

#include <memory>

#include <curl/curl.h>
#include <fmt/core.h>

namespace outbox::http {

std::string percent_decode(std::string_view text) {
  if (text.find('%') == std::string_view::npos) return std::string(text);
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> decoded(
      curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free);
  return {decoded.get(), static_cast<std::size_t>(size)};
}

bool is_reserved_in_url(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) == 0 && std::string_view("-._~").find(c) == std::string_view::npos;
}

std::string percent_encode(std::string_view text, bool (*needs_escape)(char)) {
  std::string encoded;
  for (const char c : text) {
    if (needs_escape(c)) {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    } else {
      encoded += c;
    }
  }
  return encoded;
}

}  // namespace outbox::http
