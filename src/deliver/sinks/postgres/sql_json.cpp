#include <fmt/core.h>

#include "deliver/sinks/postgres/sql.hpp"

namespace outbox::deliver::postgres {
namespace {

// Object ids, which are the same on every server.
enum class ElementType : std::uint32_t { text = 25, timestamptz = 1184, uuid = 2950, jsonb = 3802 };

// An array in the server's binary format, which spares both sides all quoting.
class BinaryArray {
 public:
  BinaryArray(ElementType type, std::size_t count) {
    append<std::uint32_t>(1);  // dimensions
    append<std::uint32_t>(0);  // has nulls
    append(static_cast<std::uint32_t>(type));
    append<std::uint32_t>(count);
    append<std::uint32_t>(1);  // the first index
  }

  void add(std::string_view text, std::string_view prefix = "") {
    append<std::uint32_t>(prefix.size() + text.size());
    (bytes += prefix) += text;
  }

  void add(WallTime time) {
    constexpr std::chrono::sys_days epoch(std::chrono::year(2000) / 1 / 1);
    append<std::uint32_t>(8);
    append<std::uint64_t>(std::chrono::microseconds(time - epoch).count());
  }

  void add(const MessageId& id) {
    const auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
    append<std::uint32_t>(16);
    text_.clear();
    id.append_to(text_);
    std::erase(text_, '-');
    for (std::size_t i = 0; i < text_.size(); i += 2)
      bytes += static_cast<char>(digit(text_[i]) << 4 | digit(text_[i + 1]));
  }

  std::string bytes;

 private:
  template <class Number>
  void append(Number number) {
    for (int shift = 8 * sizeof number - 8; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
  }

  std::string text_;
};

}  // namespace

std::string create_json_table(std::string_view name) {
  return fmt::format(
      "CREATE TABLE IF NOT EXISTS {} (id uuid PRIMARY KEY, topic text NOT NULL, received_at timestamptz NOT NULL, "
      "payload jsonb NOT NULL)",
      quote_table(name));
}

Statement insert_json(const Table& table, const Layout& layout, std::span<const Message> messages) {
  // A column of json or text keeps the payload's bytes, which passing through jsonb would not.
  const std::string& payload_type = layout.types.at("payload");
  const bool as_jsonb = payload_type != "json" && payload_type != "text";
  const std::string_view jsonb_version = as_jsonb ? "\1" : "";

  BinaryArray ids(ElementType::uuid, messages.size());
  BinaryArray topics(ElementType::text, messages.size());
  BinaryArray times(ElementType::timestamptz, messages.size());
  BinaryArray payloads(as_jsonb ? ElementType::jsonb : ElementType::text, messages.size());
  for (const Message& message : messages) {
    ids.add(message.id);
    topics.add(message.topic);
    times.add(message.received);
    payloads.add(message.payload, jsonb_version);
  }
  // In the select list, unlike in FROM, unnest streams its rows instead of storing them first.
  Statement insert{
      fmt::format("INSERT INTO {} (id, topic, received_at, payload) SELECT unnest($1::uuid[]), "
                  "unnest($2::text[]), unnest($3::timestamptz[]), unnest($4::{}[]){} "
                  "ON CONFLICT (id) DO NOTHING",
                  quote_table(table.name), as_jsonb ? "jsonb" : "text", payload_type == "json" ? "::json" : ""),
      {},
      true};
  for (BinaryArray* array : {&ids, &topics, &times, &payloads}) insert.parameters.push_back(std::move(array->bytes));
  return insert;
}

}  // namespace outbox::deliver::postgres
