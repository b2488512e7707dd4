#pragma once

#include <map>

#include "deliver/sinks/postgres/rows.hpp"
#include "deliver/sinks/postgres/statement.hpp"

namespace outbox::deliver::postgres {

// A table as the server has it at the start of a transaction.
struct Layout {
  std::string generation;                    // changes when the table is truncated or made anew
  std::map<std::string, std::string> types;  // in SQL, by column
};
// By quoted name. A missing table has no entry.
using Catalogue = std::map<std::string, Layout>;

// TABLE or SCHEMA.TABLE as SQL.
std::string quote_table(std::string_view name);

std::string create_json_table(std::string_view name);
Statement insert_json(const Table& table, const Layout& layout, std::span<const Message> messages);

std::string create_ledger(std::string_view name);
// Appends statements with the effect of writing `rows` one by one, a table at a time. `ledger` may be empty.
void insert_rows(const std::vector<Table>& tables, const Catalogue& catalogue, std::string_view ledger,
                 std::span<const Row> rows, std::vector<Statement>& statements);

}  // namespace outbox::deliver::postgres
