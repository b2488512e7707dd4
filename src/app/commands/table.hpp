#pragma once

#include <string>
#include <vector>

namespace outbox::app {

// Prints rows in aligned columns. The first row is the heading.
void print_table(const std::vector<std::vector<std::string>>& rows);

// 1234567 as "1,234,567".
std::string with_separators(std::uint64_t number);

}  // namespace outbox::app
