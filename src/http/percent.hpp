#pragma once

#include <string>
#include <string_view>

namespace outbox::http {

// A '%' that starts no escape stays as it is.
std::string percent_decode(std::string_view text);

// All but letters, digits and "-._~".
bool is_reserved_in_url(char c);
std::string percent_encode(std::string_view text, bool (*needs_escape)(char) = is_reserved_in_url);

}  // namespace outbox::http
