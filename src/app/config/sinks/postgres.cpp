#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/config/sinks/types.hpp"
#include "core/text.hpp"
#include "deliver/sinks/postgres/options.hpp"

namespace outbox::app {
namespace {

using namespace deliver::postgres;

// The server would cut a longer name short, and so write somewhere else.
void check_name(const Section& section, std::string_view key, std::string_view name) {
  if (name.empty() || name.size() > 63 || !is_utf8(name) || std::ranges::any_of(name, is_control))
    section.fail(key, "a name in PostgreSQL has 1 to 63 bytes of UTF-8 and no control characters");
}

void read_table_name(Section& section, std::string_view key, std::string& name) {
  section.read(key, name);
  if (name.empty()) return;
  const auto dot = name.find('.');
  check_name(section, key, name.substr(0, dot));
  if (dot != std::string::npos) check_name(section, key, name.substr(dot + 1));
}

std::vector<std::string> read_names(Section& section, std::string_view key) {
  std::vector<std::string> names;
  section.read(key, names);
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1) section.fail(key, fmt::format("'{}' is listed twice", printable(name)));
  }
  return names;
}

std::vector<std::size_t> read_places(Section& section, std::string_view key, const std::vector<Column>& columns) {
  std::vector<std::size_t> places;
  for (const std::string& name : read_names(section, key)) {
    const auto column = std::ranges::find(columns, name, &Column::name);
    if (column == columns.end() && !columns.empty())
      section.fail(key, fmt::format("'{}' is not one of the columns", printable(name)));
    places.push_back(column - columns.begin());
  }
  return places;
}

// Once the table has its columns.
void read_conflict_handling(Section& section, Table& table) {
  section.require("columns");
  if (section.has("columns") && table.columns.empty()) section.fail("columns", "must name at least one column");
  for (const Column& column : table.columns) check_name(section, "columns", column.name);
  table.conflict = read_places(section, "conflict", table.columns);
  table.update = read_places(section, "update", table.columns);
  if (!table.update.empty() && table.conflict.empty())
    section.fail("update", "needs conflict, the columns that identify a row");
}

Table read_single_table(Section& section, Mode mode) {
  Table table;
  section.require("table");
  read_table_name(section, "table", table.name);
  if (mode == Mode::json) {
    table.columns = {{"id"}, {"topic"}, {"received_at"}, {"payload"}};
  } else {
    for (std::string& name : read_names(section, "columns")) table.columns.push_back({std::move(name)});
    read_conflict_handling(section, table);
  }
  return table;
}

void read_planned_table(Section& section, std::vector<Table>& tables) {
  Table table;
  section.require("name");
  read_table_name(section, "name", table.name);
  if (std::ranges::count(tables, table.name, &Table::name) != 0) section.fail("name", "this table is listed twice");
  std::vector<std::pair<std::string, std::string>> columns;
  section.read("columns", columns);
  for (const auto& [name, type_name] : columns) {
    const auto* type = std::ranges::find(value_type_names, to_lower(type_name));
    if (type == value_type_names.end()) {
      section.fail("columns", fmt::format("the type of '{}' must be one of {}", printable(name),
                                          fmt::join(value_type_names, ", ")));
    }
    table.columns.push_back({name, static_cast<ValueType>(type - value_type_names.begin())});
  }
  read_conflict_handling(section, table);
  tables.push_back(std::move(table));
}

void refuse_keys_of_other_modes(Section& section, Mode mode) {
  const auto allow = [&](std::string_view key, bool is_allowed, std::string_view modes) {
    if (section.has(key) && !is_allowed) section.fail(key, fmt::format("belongs to mode = {}", modes));
  };
  allow("table", mode != Mode::plan, R"("json" or "columns")");
  allow("tables", mode == Mode::plan, R"("plan")");
  for (const auto* key : {"columns", "conflict", "update"}) allow(key, mode == Mode::columns, R"("columns")");
  for (const auto* key : {"ledger", "use_ledger"}) allow(key, mode != Mode::json, R"("columns" or "plan")");
}

}  // namespace

DestinationPointer read_postgres_sink(Section& section) {
  auto sink = std::make_shared<deliver::PostgresOptions>();
  section.require("url");
  section.read("url", sink->url);
  if (const auto flaw = url_flaw(sink->url)) section.fail("url", *flaw);
  sink->mode = static_cast<Mode>(section.choice("mode", {"json", "columns", "plan"}).value_or(0));
  refuse_keys_of_other_modes(section, sink->mode);

  if (sink->mode == Mode::plan) {
    section.require("tables");
    section.read_list_of_tables("tables", [&](Section& table) { read_planned_table(table, sink->tables); });
  } else {
    sink->tables.push_back(read_single_table(section, sink->mode));
  }

  bool use_ledger = sink->mode != Mode::json;
  section.read("use_ledger", use_ledger);
  sink->ledger = "outbox_ledger";
  read_table_name(section, "ledger", sink->ledger);
  if (!use_ledger) sink->ledger.clear();

  // Batches that write the same rows side by side would wait for each other, or deadlock.
  sink->connections = sink->mode == Mode::json ? 4 : 1;
  section.read_number("connections", sink->connections, 1, 64);
  return sink;
}

}  // namespace outbox::app
