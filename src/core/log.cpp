#include "core/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <unistd.h>

#include "core/json/writer.hpp"

namespace outbox::log {
namespace {

const bool on_terminal = isatty(STDERR_FILENO) != 0;

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("outboxd", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    if (on_terminal) {
      made.set_pattern("%H:%M:%S %^%-7l%$ %v");
    } else {
      made.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})", spdlog::pattern_time_type::utc);
    }
    return made;
  }();
  return instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  return levels[static_cast<std::size_t>(level)];
}

}  // namespace

void set_level(Level level) { logger().set_level(to_spdlog(level)); }

bool enabled(Level level) { return logger().should_log(to_spdlog(level)); }

void write(Level level, std::string_view message) {
  const auto line = printable(message, 2000);
  std::string quoted;
  if (!on_terminal) json::Writer(quoted).value(line);
  logger().log(to_spdlog(level), spdlog::string_view_t(on_terminal ? line : quoted));
}

void Summary::write(Level level, std::string_view message) {
  const auto now = system_clock().monotonic();
  if (now < quiet_until_) {
    ++left_out_;
    return;
  }
  at(level, "{}{}", message, left_out_ == 0 ? "" : fmt::format(" (and {} more like it since the last)", left_out_));
  quiet_until_ = now + 1min;
  left_out_ = 0;
}

}  // namespace outbox::log
