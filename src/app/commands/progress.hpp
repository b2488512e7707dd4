#pragma once

#include <optional>
#include <string_view>

namespace outbox::app {

// A line of standard error that is redrawn in place. It shows only on a terminal.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  bool on_terminal() const { return on_terminal_; }
  // With a bar, if the fraction done is known.
  void show(std::optional<double> fraction, std::string_view text) const;
  void clear() const;

 private:
  bool on_terminal_;
};

}  // namespace outbox::app
