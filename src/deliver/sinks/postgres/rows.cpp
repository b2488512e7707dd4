#include "deliver/sinks/postgres/rows.hpp"

#include <charconv>

#include <fmt/core.h>

#include "core/json/view.hpp"
#include "core/text.hpp"

namespace outbox::deliver::postgres {
namespace {

using Flaw = std::optional<std::string>;

// The size of `named` if none has that name.
std::size_t place_of(std::string_view name, const auto& named) {
  return std::ranges::find_if(named, [&](const auto& each) { return each.name == name; }) - named.begin();
}

bool is_uuid(std::string_view text) {
  constexpr std::string_view form = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  return std::ranges::equal(
      text, form, [](unsigned char c, char wanted) { return wanted == '-' ? c == '-' : std::isxdigit(c) != 0; });
}

bool is_integer(std::string_view value) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  return error == std::errc() && end == value.end();
}

// Whether null will do is for the table to say.
bool has_type(std::string_view value, ValueType type) {
  if (value == "null") return true;
  std::string scratch;
  switch (type) {
    case ValueType::text:
      return json::is_string(value);
    case ValueType::integer:
      return is_integer(value);
    case ValueType::floating:
      return value[0] == '-' || (value[0] >= '0' && value[0] <= '9');
    case ValueType::boolean:
      return value == "true" || value == "false";
    case ValueType::timestamptz:
      return json::is_string(value) && parse_time(json::unquote(value, scratch));
    case ValueType::uuid:
      return json::is_string(value) && is_uuid(json::unquote(value, scratch));
    case ValueType::json:
      return true;
  }
  return false;
}

// Returns the name of the first member that is not a column. Of members with one name, the first counts.
std::optional<std::string> take_fields(const Table& table, std::string_view object, Row& row) {
  std::optional<std::string> stranger;
  std::string scratch;
  row.values.resize(table.columns.size());
  for (json::Children member(object); member.next();) {
    const auto name = json::unquote(member.name, scratch);
    if (const auto column = place_of(name, table.columns); column < table.columns.size()) {
      if (row.values[column].empty()) row.values[column] = member.value;
    } else if (!stranger) {
      stranger = name;
    }
  }
  return stranger;
}

Flaw read_planned_row(const Table& table, std::string_view object, Row& row) {
  if (!json::is_object(object)) return "is not an object";
  if (const auto stranger = take_fields(table, object, row))
    return fmt::format("has the unknown column '{}'", printable(*stranger, 64));
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    if (row.values[i].empty()) return fmt::format("lacks the column '{}'", column.name);
    if (!has_type(row.values[i], column.type)) {
      return fmt::format("has a value in '{}' that is not of the type {}", column.name,
                         value_type_names[static_cast<std::size_t>(column.type)]);
    }
  }
  return std::nullopt;
}

Flaw read_plan(const std::vector<Table>& tables, std::string_view plan, const Message& message,
               std::vector<Row>& rows) {
  if (json::child(plan, "version") != "1") return "its version is not 1";
  const auto writes = json::child(plan, "writes");
  if (!writes || !json::is_object(*writes)) return "'writes' is not an object";
  std::string scratch;
  for (json::Children write(*writes); write.next();) {
    const auto name = json::unquote(write.name, scratch);
    const auto table = place_of(name, tables);
    if (table == tables.size()) return fmt::format("unknown table '{}'", printable(name, 128));
    if (!json::is_array(write.value)) return fmt::format("the rows of '{}' are not an array", name);
    std::size_t number = 1;
    for (json::Children element(write.value); element.next(); ++number) {
      if (const auto flaw = read_planned_row(tables[table], element.value, rows.emplace_back(Row{&message, table})))
        return fmt::format("row {} of '{}' {}", number, name, *flaw);
    }
  }
  return std::nullopt;
}

}  // namespace

Flaw read_rows(const PostgresOptions& options, const Message& message, std::vector<Row>& rows) {
  const auto object = trim(message.payload);
  if (!json::is_object(object)) return "this sink takes only JSON objects";
  if (options.mode == Mode::columns) {
    take_fields(options.tables[0], object, rows.emplace_back(Row{&message, 0}));
  } else if (const auto flaw = read_plan(options.tables, object, message, rows)) {
    return "invalid write plan: " + *flaw;
  }
  return std::nullopt;
}

}  // namespace outbox::deliver::postgres
