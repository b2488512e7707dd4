#include "core/units.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "core/text.hpp"

namespace outbox {
namespace {

struct Unit {
  std::string_view name;
  double scale;
};

constexpr auto size_units = std::to_array<Unit>({{"", 1},
                                                 {"KB", 1e3},
                                                 {"MB", 1e6},
                                                 {"GB", 1e9},
                                                 {"TB", 1e12},
                                                 {"B", 1},
                                                 {"KiB", KiB},
                                                 {"MiB", MiB},
                                                 {"GiB", GiB},
                                                 {"TiB", 1024 * GiB}});
constexpr auto binary_size_units = std::span(size_units).last(5);
// Of two names for a unit, the later is shown.
constexpr auto duration_units =
    std::to_array<Unit>({{"ms", 1e3}, {"s", 1e6}, {"m", 60e6}, {"min", 60e6}, {"h", 3600e6}, {"d", 86400e6}});

// Far enough below the range of 64 bits that sums of quantities cannot overflow.
constexpr double quantity_max = 1e17;

// Takes one number and its unit off the front of `text`.
std::optional<double> take_quantity(std::string_view& text, std::span<const Unit> units) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc() || !(number >= 0)) return std::nullopt;
  text = trim({end, text.end()});
  const auto name = text.substr(0, text.find_first_of("0123456789 "));
  text = trim(text.substr(name.size()));
  for (const auto& unit : units) {
    if (equal_ignoring_case(unit.name, name)) return std::round(number * unit.scale);
  }
  return std::nullopt;
}

std::string format_quantity(double amount, std::span<const Unit> units) {
  while (units.size() > 1 && amount < units.back().scale) units = units.first(units.size() - 1);
  return fmt::format("{:g} {}", std::round(amount / units.back().scale * 10) / 10, units.back().name);
}

}  // namespace

std::optional<std::uint64_t> parse_count(std::string_view text) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return count;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  text = trim(text);
  // Without a unit, 1.500 is more likely fifteen hundred than a fraction of a byte.
  if (text.find('.') != std::string_view::npos && text.find_first_not_of("0123456789.") == std::string_view::npos)
    return std::nullopt;
  const auto bytes = take_quantity(text, size_units);
  if (!bytes || !text.empty() || *bytes > quantity_max) return std::nullopt;
  return static_cast<std::uint64_t>(*bytes);
}

std::optional<Duration> parse_duration(std::string_view text) {
  text = trim(text);
  if (text == "0") return Duration::zero();
  double total = 0;
  do {
    const auto part = take_quantity(text, duration_units);
    if (!part) return std::nullopt;
    total += *part;
  } while (!text.empty());
  if (total > quantity_max) return std::nullopt;
  return Duration(static_cast<Duration::rep>(total));
}

std::optional<Duration> parse_duration_or_seconds(std::string_view text) {
  const bool is_bare = text.find_first_not_of("0123456789.") == std::string_view::npos;
  return parse_duration(std::string(text) + (is_bare ? "s" : ""));
}

std::string format_size(std::uint64_t bytes) { return format_quantity(static_cast<double>(bytes), binary_size_units); }

std::string format_duration(Duration duration) {
  return format_quantity(static_cast<double>(duration.count()), duration_units);
}

}  // namespace outbox
