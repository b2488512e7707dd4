#pragma once

#include <cstdint>
#include <string>

#include "loadgen/events.hpp"

namespace loadgen {

inline std::string event_text(const EventSource& events, std::uint64_t number) {
  std::string text;
  events.append(number, text);
  return text;
}

}  // namespace loadgen
