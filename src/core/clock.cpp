#include "core/clock.hpp"

#include <ctime>

#include <fmt/compile.h>

namespace outbox {
namespace {

class SystemClock final : public Clock {
 public:
  Duration monotonic() const override {
    return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
  }
  WallTime wall() const override { return std::chrono::floor<WallTime::duration>(std::chrono::system_clock::now()); }
};

}  // namespace

const Clock& system_clock() {
  static const SystemClock clock;
  return clock;
}

std::string format_time(WallTime time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss of_day(time - day);
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z"), static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), of_day.hours().count(),
                     of_day.minutes().count(), of_day.seconds().count(), of_day.subseconds().count());
}

std::optional<WallTime> parse_time(std::string_view text) {
  std::string terminated(text);
  if (terminated.ends_with('z')) terminated.back() = 'Z';
  std::tm fields{};
  std::chrono::milliseconds fraction{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%d", &fields);
  if (rest && (*rest == 'T' || *rest == 't' || *rest == ' ')) {
    rest = strptime(rest + 1, "%H:%M:%S", &fields);
    if (rest && *rest == '.') {
      for (int scale = 100; std::isdigit(static_cast<unsigned char>(*++rest)); scale /= 10) {
        fraction += 1ms * (*rest - '0') * scale;
      }
    }
    if (rest) rest = strptime(rest, "%z", &fields);
  }
  if (!rest || *rest) return std::nullopt;
  // strptime takes a year of two digits as it stands, and a 30th of February.
  const auto date = std::chrono::year(fields.tm_year + 1900) / (fields.tm_mon + 1) / fields.tm_mday;
  if (text.find('-') != 4 || !date.ok()) return std::nullopt;
  const std::chrono::seconds offset(fields.tm_gmtoff);
  return WallTime(std::chrono::seconds(timegm(&fields)) - offset + fraction);
}

}  // namespace outbox
