#pragma once

#include <algorithm>
#include <span>

#include "core/messages.hpp"
#include "deliver/sinks/postgres/options.hpp"

namespace outbox::deliver::postgres {

// What the sink needs of a message.
struct Message {
  MessageId id;
  WallTime received;
  std::string_view topic;
  std::string_view payload;
};

// A row that a message asks for, in the modes columns and plan.
struct Row {
  // With a part of its key absent or null, a row may well conflict with no other.
  bool has_key(const Table& of) const {
    return !of.conflict.empty() &&
           std::ranges::none_of(of.conflict, [&](std::size_t i) { return values[i].empty() || values[i] == "null"; });
  }

  const Message* message;
  std::size_t table;                     // its place in the sink's tables
  std::vector<std::string_view> values;  // JSON, one for each column; empty for an absent field
};

// Appends the rows of a message whose payload is valid JSON, or says why the sink cannot take it.
std::optional<std::string> read_rows(const PostgresOptions& options, const Message& message, std::vector<Row>& rows);

}  // namespace outbox::deliver::postgres
