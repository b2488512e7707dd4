#include "loadgen/units.hpp"

#include <charconv>
#include <cmath>
#include <initializer_list>

namespace loadgen {
namespace {

struct Unit {
  std::string_view suffix;
  double factor;
};

std::optional<double> parse_quantity(std::string_view text, std::initializer_list<Unit> units) {
  double value = 0;
  const auto [number_end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || !std::isfinite(value) || value < 0) return std::nullopt;
  const std::string_view suffix = text.substr(number_end - text.data());
  if (suffix.empty()) return value;
  for (const Unit& unit : units) {
    if (unit.suffix == suffix) return value * unit.factor;
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> parse_seconds(std::string_view text) {
  return parse_quantity(text, {{"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}});
}

std::optional<double> parse_bytes(std::string_view text) {
  return parse_quantity(text, {{"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}});
}

std::optional<double> parse_count(std::string_view text) { return parse_quantity(text, {{"k", 1e3}, {"M", 1e6}}); }

}  // namespace loadgen
