#include "app/commands/progress.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <unistd.h>

namespace outbox::app {

ProgressLine::ProgressLine() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressLine::show(std::optional<double> fraction, std::string_view text) {
  const auto now = system_clock().monotonic();
  if (!on_terminal_ || now < next_redraw_) return;
  next_redraw_ = now + 100ms;
  constexpr std::size_t width = 30;
  const auto percent = static_cast<std::size_t>(100 * std::clamp(fraction.value_or(0), 0.0, 1.0));
  const auto bar = fmt::format("[{:<{}}] {:>3}%  ", std::string(percent * width / 100, '='), width, percent);
  fmt::print(stderr, "\r\x1b[K{}{}", fraction ? bar : "", text);
}

void ProgressLine::clear() const {
  if (on_terminal_) fmt::print(stderr, "\r\x1b[K");
}

}  // namespace outbox::app
