#pragma once

#include <string>
#include <string_view>

namespace outbox {

// The time that it takes depends on neither the content nor the length of `secret`.
bool equals_secret(std::string_view guess, std::string_view secret);

// Of a message in two parts, so that a body need not be copied.
std::string hmac_sha256(std::string_view key, std::string_view head, std::string_view body);

}  // namespace outbox
