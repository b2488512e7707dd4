#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace loadgen {

/// A limit on one figure of the report.
struct Budget {
  enum class Bound { at_least, at_most };

  std::string field;
  Bound bound;
  double limit;
};

/// The figures of a run, in the order added, and what went wrong in it.
class Report {
 public:
  void add(std::string field, double number) { fields_.emplace_back(std::move(field), number); }
  void add(std::string field, std::string_view text) { fields_.emplace_back(std::move(field), std::string(text)); }
  void add_problem(std::string problem) { problems_.push_back(std::move(problem)); }

  /// Adds a problem if the figure misses the budget, or is absent: a budget must not pass for want of a measurement.
  void enforce(const Budget& budget);

  std::optional<double> number(std::string_view field) const;
  const std::vector<std::string>& problems() const { return problems_; }

  /// One flat object on one line, ending with `ok` and `problems`.
  std::string to_json() const;

 private:
  std::vector<std::pair<std::string, std::variant<double, std::string>>> fields_;
  std::vector<std::string> problems_;
};

}  // namespace loadgen
