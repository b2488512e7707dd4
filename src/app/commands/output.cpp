#include "app/commands/output.hpp"

#include <unistd.h>

#include "app/commands/table.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "http/client/options.hpp"

namespace outbox::app {
namespace {

// JSON lets DEL and the C1 controls stand bare in a string, and some terminals obey them.
std::string with_controls_escaped(std::string_view json) {
  std::string escaped;
  for (const unsigned char byte : json) {
    const bool is_c1 = escaped.ends_with('\xC2') && byte < 0xA0;
    if (is_c1) escaped.pop_back();
    if (is_c1 || byte == 0x7F) {
      escaped += fmt::format("\\u{:04x}", byte);
    } else {
      escaped += static_cast<char>(byte);
    }
  }
  return escaped;
}

std::string flag_if_given(std::string_view name, const std::string& value) {
  if (value.empty()) return "";
  return fmt::format(" {0} {1}{2}{1}", name, value.find(' ') == std::string::npos ? "" : "'", printable(value));
}

}  // namespace

void print_json_line(std::string_view valid_json) {
  static const bool on_terminal = isatty(STDOUT_FILENO) != 0;
  std::string line = on_terminal ? with_controls_escaped(valid_json) : std::string(valid_json);
  // Valid JSON has line breaks only as spacing.
  std::erase_if(line, [](char c) { return c == '\n' || c == '\r'; });
  fmt::print("{}\n", line);
}

void flush_output() {
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

std::string count_of(Value number) { return with_separators(static_cast<std::uint64_t>(number.number())); }
std::string count_of(Value number, std::string_view noun) { return count_of(number.number(), noun); }
std::string count_of(double number, std::string_view noun) {
  return fmt::format("{} {}{}", with_separators(static_cast<std::uint64_t>(number)), noun, number == 1 ? "" : "s");
}

std::string size_of(Value bytes) { return format_size(static_cast<std::uint64_t>(bytes.number())); }

std::string duration_of(Value seconds) {
  constexpr double seconds_max = 1e11;  // a forecast can be longer than a Duration holds
  return format_duration(Duration(static_cast<Duration::rep>(std::min(seconds.number(), seconds_max) * 1e6)));
}

std::string suggest(const Operation& operation, std::string_view arguments) {
  const Target& target = operation.target;
  const auto origin = http::origin_of(target.url);
  return fmt::format("`outboxd {}{}{}{}`", arguments, flag_if_given("--config", target.config_file),
                     flag_if_given("--data-dir", target.data_dir), flag_if_given("--url", origin));
}

}  // namespace outbox::app
