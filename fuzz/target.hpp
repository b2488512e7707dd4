#pragma once

#include <cstdint>
#include <string_view>

#include "core/invariant.hpp"

namespace outbox::fuzz {

// Each target defines this, and states what must hold with `invariant`.
void try_input(std::string_view input);

// Takes a choice among `count` off the front of the input. Seeds give it as a digit.
inline std::size_t take_choice(std::string_view& input, std::size_t count) {
  if (input.empty()) return 0;
  const auto choice = static_cast<std::uint8_t>(input.front() - '0') % count;
  input.remove_prefix(1);
  return choice;
}

}  // namespace outbox::fuzz
