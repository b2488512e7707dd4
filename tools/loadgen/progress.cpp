#include "loadgen/progress.hpp"

#include <cstdio>
#include <string>

#include <fmt/core.h>
#include <unistd.h>

namespace loadgen {
namespace {

constexpr const char* erase_line = "\r\x1b[K";
constexpr double redraw_seconds = 0.5;

/// Short enough that the line fits 80 columns: one that wraps cannot be rewritten.
std::string abbreviate(double count) {
  if (count >= 1e6) return fmt::format("{:.2f}M", count / 1e6);
  return count >= 1e4 ? fmt::format("{:.0f}k", count / 1e3) : fmt::format("{:.0f}", count);
}

std::string total_and_rate(std::uint64_t total, std::uint64_t earlier_total, double seconds) {
  return fmt::format("{} ({}/s)", abbreviate(total), abbreviate((total - earlier_total) / seconds));
}

}  // namespace

Progress::Progress() : on_terminal_(isatty(STDERR_FILENO) == 1) {}

Progress::~Progress() {
  if (on_terminal_) std::fputs(erase_line, stderr);
}

void Progress::show(std::string_view phase, const Tally& tally) {
  const Time now = Clock::now();
  const double seconds = to_seconds(now - shown_at_);
  if (!on_terminal_ || seconds < redraw_seconds) return;
  const std::string line =
      fmt::format("{}{:.0f}s {}: accepted {}, delivered {}, owed {}", erase_line, to_seconds(now - started_), phase,
                  total_and_rate(tally.acknowledged, shown_.acknowledged, seconds),
                  total_and_rate(tally.delivered, shown_.delivered, seconds), abbreviate(tally.missing));
  std::fputs(line.c_str(), stderr);
  shown_at_ = now;
  shown_ = tally;
}

}  // namespace loadgen
