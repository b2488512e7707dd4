#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace loadgen {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }
inline double to_milliseconds(Duration duration) { return 1e3 * to_seconds(duration); }

inline Duration from_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

/// Reads `250us`, `5ms`, `1.5s`, `2m` or `1h`. A bare number is seconds.
std::optional<double> parse_seconds(std::string_view text);

/// Reads `240`, `240B`, `4KiB`, `64MiB` or `1GiB`.
std::optional<double> parse_bytes(std::string_view text);

/// Reads `500`, `20k` or `1.5M`.
std::optional<double> parse_count(std::string_view text);

}  // namespace loadgen
