#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "deliver/options.hpp"

namespace outbox::deliver {
namespace postgres {

enum class Mode { json, columns, plan };

// What a write plan may put in a column.
enum class ValueType { text, integer, floating, boolean, timestamptz, uuid, json };
inline constexpr std::array<std::string_view, 7> value_type_names{"text",        "integer", "float", "boolean",
                                                                  "timestamptz", "uuid",    "json"};

struct Column {
  std::string name;
  ValueType type = ValueType::json;
};

struct Table {
  std::string name;  // TABLE or SCHEMA.TABLE
  std::vector<Column> columns;
  std::vector<std::size_t> conflict, update;  // places in `columns`
};

// What is wrong with a connection string, in words that repeat none of it.
std::optional<std::string> url_flaw(const std::string& url);

}  // namespace postgres

struct PostgresOptions final : Destination {
  std::string describe() const override;
  std::unique_ptr<Driver> make_driver(boost::asio::io_context& shard, const SinkPolicy& policy) const override;

  std::string url;
  postgres::Mode mode = postgres::Mode::json;
  std::vector<postgres::Table> tables;  // in the order of writing; just one unless the mode is plan
  std::string ledger;                   // empty for none
  std::size_t connections = 1;
};

}  // namespace outbox::deliver
