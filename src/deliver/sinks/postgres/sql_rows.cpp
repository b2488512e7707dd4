#include <unordered_map>

#include <fmt/format.h>

#include "core/json/view.hpp"
#include "deliver/sinks/postgres/sql.hpp"

// Rows travel as one JSON array a statement, and the server converts each value to its column's type.
//
// Retries, splits and priorities all let a message overtake an earlier one, and only the database knows what it has
// committed. So the ledger, written by the same statement, records which message last changed each row. For a row with
// no key it records that the row was written.
namespace outbox::deliver::postgres {
namespace {

std::string quote(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted += '"';
}

// The rows that can share a statement.
struct Group {
  auto operator<=>(const Group&) const = default;

  std::size_t table;
  std::size_t round;  // how many rows with the same key come earlier, as a statement may not change a row twice
  bool has_key;
  std::vector<std::size_t> columns;  // only one that a statement does not name takes its default
};

std::optional<std::string> key_of(const Table& table, const Row& row) {
  if (!row.has_key(table)) return std::nullopt;
  std::string key = std::to_string(row.table);
  std::string scratch;
  for (const std::size_t column : table.conflict) (key += '\0') += json::text_of(row.values[column], scratch);
  return key;
}

// `pattern` for each of some columns, with commas between. In it {0} is the column's place, {1} its name, {2} its type.
class ColumnLister {
 public:
  ColumnLister(const Table& table, const Layout& layout) : table_(table), layout_(layout) {}

  std::string operator()(const std::vector<std::size_t>& columns, std::string_view pattern) const {
    std::string list;
    for (const std::size_t column : columns) {
      const std::string& name = table_.columns[column].name;
      if (!list.empty()) list += ", ";
      list += fmt::format(fmt::runtime(pattern), column, quote(name), layout_.types.at(name));
    }
    return list;
  }

 private:
  const Table& table_;
  const Layout& layout_;
};

// Positions give the order of acceptance within one store. A lower one from another run may be from another store, so
// then the message loses only if the clocks agree that it is older.
constexpr std::string_view if_not_older =
    "UPDATE SET run = EXCLUDED.run, position = EXCLUDED.position, received_at = EXCLUDED.received_at "
    "WHERE EXCLUDED.position >= known.position OR (EXCLUDED.run <> known.run AND EXCLUDED.received_at >= "
    "known.received_at)";

Statement statement_for(const Table& table, const Layout& layout, std::string_view ledger, const Group& group,
                        std::string rows) {
  const ColumnLister list(table, layout);
  // A key with nothing to update makes both repeats and order harmless.
  const bool guards_order = !ledger.empty() && group.has_key && !table.update.empty();
  const bool guards_repeats = !ledger.empty() && !group.has_key;

  Statement statement;
  statement.parameters.push_back(std::move(rows));
  std::string entry = "NULL";
  if (guards_order || guards_repeats) {
    // Sinks that write different columns of one table must not hold each other's messages back.
    statement.parameters.push_back(layout.generation + list(guards_order ? table.update : group.columns, "{1}"));
    entry = fmt::format("sha256(convert_to(ROW($2::text, {})::text, 'UTF8'))",
                        guards_order ? list(table.conflict, "c{0}") : "r, p, n");
  }

  std::string& sql = statement.sql;
  const bool has_columns = !group.columns.empty();
  sql = fmt::format(
      "WITH batch AS (SELECT *, {} AS entry FROM json_to_recordset($1::json) AS given(r int8, p int8, n int8, t "
      "int8{}{}))",
      entry, has_columns ? ", " : "", list(group.columns, "c{0} {2}"));
  if (guards_order || guards_repeats) {
    sql += fmt::format(
        ", news AS (INSERT INTO {} AS known (entry, run, position, received_at) "
        "SELECT entry, r, p, to_timestamp(t / 1000.0) FROM batch ON CONFLICT (entry) DO {} RETURNING entry)",
        quote_table(ledger), guards_order ? if_not_older : "NOTHING");
  }
  sql += fmt::format(" INSERT INTO {} AS target {} SELECT {} FROM batch", quote_table(table.name),
                     has_columns ? '(' + list(group.columns, "{1}") + ')' : "", list(group.columns, "c{0}"));
  // As "IS TRUE" it is no join, which could reorder the rows.
  if (guards_repeats) sql += " WHERE (entry IN (SELECT entry FROM news)) IS TRUE";
  if (!table.conflict.empty()) {
    sql += fmt::format(" ON CONFLICT ({}) DO {}", list(table.conflict, "{1}"),
                       table.update.empty() ? "NOTHING" : "UPDATE SET " + list(table.update, "{1} = EXCLUDED.{1}"));
  }
  if (guards_order) {
    sql += fmt::format(" WHERE ({}) NOT IN (SELECT {} FROM batch WHERE entry NOT IN (SELECT entry FROM news))",
                       list(table.conflict, "EXCLUDED.{1}"), list(table.conflict, "c{0}"));
  }
  return statement;
}

void append_row(std::string& array, const Row& row, std::size_t number, const Group& group) {
  const Message& message = *row.message;
  fmt::format_to(std::back_inserter(array), R"({}{{"r":{},"p":{},"n":{},"t":{})", array.empty() ? '[' : ',',
                 static_cast<std::int64_t>(message.id.nonce), message.id.position, number,
                 message.received.time_since_epoch().count());
  for (const std::size_t column : group.columns)
    fmt::format_to(std::back_inserter(array), R"(,"c{}":{})", column, row.values[column]);
  array += '}';
}

}  // namespace

std::string quote_table(std::string_view name) {
  const auto dot = name.find('.');
  return dot == std::string_view::npos ? quote(name) : quote(name.substr(0, dot)) + '.' + quote(name.substr(dot + 1));
}

std::string create_ledger(std::string_view name) {
  return fmt::format(
      "CREATE TABLE IF NOT EXISTS {} (entry bytea PRIMARY KEY, run bigint NOT NULL, position bigint NOT NULL, "
      "received_at timestamptz NOT NULL)",
      quote_table(name));
}

void insert_rows(const std::vector<Table>& tables, const Catalogue& catalogue, std::string_view ledger,
                 std::span<const Row> rows, std::vector<Statement>& statements) {
  std::map<Group, std::string> arrays;
  std::unordered_map<std::string, std::size_t> rows_with_key;
  std::size_t number = 0;  // of the row within its message
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Row& row = rows[i];
    number = i > 0 && rows[i - 1].message == row.message ? number + 1 : 0;
    const auto key = key_of(tables[row.table], row);
    Group group{row.table, key ? rows_with_key[*key]++ : 0, key.has_value()};
    for (std::size_t column = 0; column < row.values.size(); ++column) {
      if (!row.values[column].empty()) group.columns.push_back(column);
    }
    append_row(arrays[group], row, number, group);
  }
  for (auto& [group, array] : arrays) {
    const Table& table = tables[group.table];
    statements.push_back(
        statement_for(table, catalogue.at(quote_table(table.name)), ledger, group, std::move(array) + ']'));
  }
}

}  // namespace outbox::deliver::postgres
