#pragma once

#include <optional>
#include <string_view>

#include "core/clock.hpp"

namespace outbox::app {

// A line of standard error that is redrawn in place. It shows only on a terminal.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  bool on_terminal() const { return on_terminal_; }
  // With a bar, if the fraction done is known. Calls that follow too closely are not drawn.
  void show(std::optional<double> fraction, std::string_view text);
  void clear() const;

 private:
  bool on_terminal_;
  Duration next_redraw_{};
};

}  // namespace outbox::app
