// Write plans, and rows in the mode columns. The input is a digit for the mode, and then the payload.
#include <set>

#include "core/json/validate.hpp"
#include "core/json/view.hpp"
#include "core/text.hpp"
#include "deliver/driver.hpp"
#include "deliver/sinks/postgres/sql.hpp"
#include "fuzz/target.hpp"

namespace outbox::deliver {

// Defined here so that the driver and libpq need not be linked.
std::string PostgresOptions::describe() const { std::abort(); }
std::unique_ptr<Driver> PostgresOptions::make_driver(asio::io_context& /*shard*/, const SinkPolicy& /*policy*/) const {
  std::abort();
}

}  // namespace outbox::deliver

namespace outbox::fuzz {
namespace {

using namespace deliver::postgres;

// One with a key and updates, one with only a key, and one with neither.
const std::vector<Table> tables{
    {"a", {{"id", ValueType::text}, {"n", ValueType::integer}, {"j", ValueType::json}}, {0}, {1, 2}},
    {"s.b", {{"u", ValueType::uuid}, {"t", ValueType::timestamptz}}, {0, 1}, {}},
    {"c", {{"f", ValueType::floating}, {"b", ValueType::boolean}}, {}, {}}};

std::vector<Statement> statements_for(const std::vector<Row>& rows) {
  Catalogue catalogue;
  for (const Table& table : tables) {
    for (const Column& column : table.columns) catalogue[quote_table(table.name)].types[column.name] = "text";
  }
  std::vector<Statement> statements;
  insert_rows(tables, catalogue, "ledger", rows, statements);
  return statements;
}

// All the SQL that there is, made with no producer's text: each column absent, null or given.
std::set<std::string> possible_sql() {
  constexpr std::array<std::string_view, 3> values{"", "null", "1"};
  const Message message{};
  std::set<std::string> possible;
  for (std::size_t table = 0; table < tables.size(); ++table) {
    for (std::size_t combination = 0; combination < 27; ++combination) {
      Row row{&message, table};
      for (auto rest = combination; row.values.size() < tables[table].columns.size(); rest /= 3)
        row.values.push_back(values[rest % 3]);
      possible.insert(statements_for({row}).at(0).sql);
    }
  }
  return possible;
}

std::size_t count_children(std::string_view container) {
  std::size_t count = 0;
  for (json::Children each(container); each.next();) ++count;
  return count;
}

void check_whole_plan(std::string_view plan, const std::vector<Row>& rows) {
  std::size_t planned = 0;
  for (json::Children write(*json::child(plan, "writes")); write.next();) planned += count_children(write.value);
  invariant(rows.size() == planned, "each row of a plan is read");
  for (const Row& row : rows) invariant(std::ranges::count(row.values, "") == 0, "a planned row has every column");
}

}  // namespace

void try_input(std::string_view input) {
  static const auto possible = possible_sql();
  deliver::PostgresOptions options;
  options.mode = take_choice(input, 2) == 0 ? Mode::plan : Mode::columns;
  options.tables = tables;
  if (json::scan(input)) return;

  const Message message{.id = {1, 2}, .topic = "topic", .payload = input};
  std::vector<Row> rows;
  if (const auto flaw = read_rows(options, message, rows)) {
    invariant(is_utf8(*flaw) && std::ranges::none_of(*flaw, is_control), "a flaw is one line of UTF-8");
    return;
  }
  if (options.mode == Mode::plan) check_whole_plan(trim(input), rows);

  std::multiset<std::string_view> given, sent;
  for (const Row& row : rows) given.insert(row.values.begin(), row.values.end());
  given.erase("");
  const auto statements = statements_for(rows);
  std::size_t rows_sent = 0;
  for (const Statement& statement : statements) {
    invariant(possible.contains(statement.sql), "no producer's text is in the SQL");
    invariant(!json::scan(statement.parameters.at(0), 2), "the rows travel as valid JSON");
    for (json::Children row(statement.parameters[0]); row.next(); ++rows_sent) {
      for (json::Children field(row.value); field.next();) {
        if (field.name.starts_with("\"c")) sent.insert(field.value);
      }
    }
  }
  invariant(rows_sent == rows.size() && sent == given, "each row and value is sent once, as it was given");
}

}  // namespace outbox::fuzz
