#pragma once

#include "core/messages.hpp"

namespace outbox {

// Whether it came as a CloudEvents attribute, and not as a header of its own.
inline bool is_of_event(const Attribute& attribute) {
  return attribute.kind == Attribute::Kind::event_text || attribute.kind == Attribute::Kind::event_literal;
}

// All that the name of a CloudEvents extension may keep of a header's.
inline std::string letters_and_digits(std::string name) {
  std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0; });
  return name;
}

// The extension by which one agent tells another that an event is an operator's replay, and which.
inline constexpr std::string_view replay_extension = "outboxreplay";

}  // namespace outbox
