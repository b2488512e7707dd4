#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace outbox {

using namespace std::chrono_literals;

using Duration = std::chrono::microseconds;

// How long the agent has run on this store, over all its starts. Every schedule uses it, so none feels a jump of
// the wall clock. The zero value stands for "not yet".
struct RunningTime {};
using Instant = std::chrono::time_point<RunningTime, Duration>;
inline constexpr Instant never = Instant::max();

// For display only.
using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

class Clock {
 public:
  virtual ~Clock() = default;
  virtual Duration monotonic() const = 0;
  virtual WallTime wall() const = 0;
};

const Clock& system_clock();

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// RFC 3339, in UTC with milliseconds.
std::string format_time(WallTime time);
// RFC 3339 with any offset, or a date alone for midnight UTC.
std::optional<WallTime> parse_time(std::string_view text);

}  // namespace outbox
