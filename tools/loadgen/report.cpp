#include "loadgen/report.hpp"

#include <cmath>

#include <fmt/core.h>

namespace loadgen {
namespace {

/// Problems quote peers, whose bytes need not be UTF-8, so everything but printable ASCII is escaped.
std::string json(const std::string& text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    if (c >= ' ' && c <= '~') {
      quoted += c;
    } else {
      quoted += fmt::format("\\u{:04x}", static_cast<unsigned char>(c));
    }
  }
  return quoted + '"';
}

std::string json(double number) {
  const bool fraction_matters = number < 1e4 && number != std::round(number);
  return fmt::format("{:.{}f}", number, fraction_matters ? 3 : 0);
}

}  // namespace

std::optional<double> Report::number(std::string_view field) const {
  for (const auto& [name, value] : fields_) {
    if (name == field && std::holds_alternative<double>(value)) return std::get<double>(value);
  }
  return std::nullopt;
}

void Report::enforce(const Budget& budget) {
  const auto value = number(budget.field);
  const bool is_floor = budget.bound == Budget::Bound::at_least;
  if (!value) {
    add_problem(budget.field + " has a budget, but this run did not measure it");
  } else if (is_floor ? *value < budget.limit : *value > budget.limit) {
    add_problem(fmt::format("{} is {}, {} its budget of {}", budget.field, json(*value), is_floor ? "under" : "over",
                            json(budget.limit)));
  }
}

std::string Report::to_json() const {
  std::string line = "{";
  for (const auto& [name, value] : fields_) {
    line += json(name) + ':' + std::visit([](const auto& held) { return json(held); }, value) + ',';
  }
  line += fmt::format(R"("ok":{},"problems":[)", problems_.empty());
  for (const std::string& problem : problems_) line += (line.ends_with('[') ? "" : ",") + json(problem);
  return line + "]}";
}

}  // namespace loadgen
