#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace outbox::app {

using Rows = std::vector<std::vector<std::string>>;

// Aligned columns. The first row is the heading. Columns of quantities are aligned to the right.
std::string format_table(const Rows& rows, std::size_t first_quantity = SIZE_MAX);

// 1234567 as "1,234,567".
std::string with_separators(std::uint64_t number);

}  // namespace outbox::app
