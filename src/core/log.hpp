#pragma once

#include <string_view>

#include <fmt/core.h>

#include "core/clock.hpp"

// Standard error: text on a terminal, JSON lines otherwise. Never give it a payload or a secret.
namespace outbox::log {

enum class Level { debug, info, warning, error };

void set_level(Level level);
bool enabled(Level level);
void write(Level level, std::string_view message);

template <class... Args>
void at(Level level, fmt::format_string<Args...> format, Args&&... args) {
  if (enabled(level)) write(level, fmt::format(format, std::forward<Args>(args)...));
}
template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::info, format, std::forward<Args>(args)...);
}
template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::warning, format, std::forward<Args>(args)...);
}
template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::error, format, std::forward<Args>(args)...);
}

// For what may happen thousands of times a second: one line a minute, with a count of those left out.
class Summary {
 public:
  void write(Level level, std::string_view message);

 private:
  Duration quiet_until_{};
  std::uint64_t left_out_ = 0;
};

}  // namespace outbox::log
