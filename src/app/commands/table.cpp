#include "app/commands/table.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace outbox::app {

std::string format_table(const Rows& rows, std::size_t first_quantity) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line +=
          i < first_quantity ? fmt::format("{:<{}}  ", row[i], widths[i]) : fmt::format("{:>{}}  ", row[i], widths[i]);
    }
    table += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return table;
}

std::string with_separators(std::uint64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

}  // namespace outbox::app
