#include "ingest/json_check.hpp"

#include <fmt/core.h>

#include "core/json/validate.hpp"
#include "core/text.hpp"

namespace outbox::ingest {
namespace {

std::string_view advice(std::string_view text, std::size_t flaw_offset) {
  if (text.starts_with("\x1F\x8B")) return "; it looks gzipped, so send it with Content-Encoding: gzip";
  const auto before = text.substr(0, flaw_offset), rest = text.substr(flaw_offset);
  if (rest.starts_with("NaN") || rest.starts_with("Infinity"))
    return "; JSON has no NaN or Infinity, so use null or a string";
  if (rest.starts_with("//") || rest.starts_with("/*") || rest.starts_with('#')) return "; JSON has no comments";
  if (rest.starts_with("```")) return "; remove the Markdown fence";
  if (trim(before).ends_with(',') && (rest.starts_with('}') || rest.starts_with(']')))
    return "; JSON allows no trailing comma";
  const auto gap = before.substr(before.find_last_not_of(" \t\r\n") + 1);
  if (flaw_offset == text.size() || gap.find_first_of("\r\n") == std::string_view::npos || json::scan(before))
    return "";
  return gap.find('\n') == std::string_view::npos ? "; a carriage return alone does not end a line, so use LF or CRLF"
                                                  : "; it looks like JSON Lines, so send it as application/x-ndjson";
}

// In characters, from 1.
std::size_t column_at_end(std::string_view text) {
  return 1 + std::ranges::count_if(text.substr(text.rfind('\n') + 1), [](char c) { return (c & 0xC0) != 0x80; });
}

// Of the element of a top-level array that `start`, valid as far as it goes, ends in.
std::size_t index_at_end(std::string_view start) {
  std::size_t index = 0, depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < start.size(); ++at) {
    const char c = start[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (c == '[' || c == '{') ++depth;
    if (c == ']' || c == '}') --depth;
    if (c == ',' && depth == 1) ++index;
  }
  return index;
}

}  // namespace

void check_json(std::string_view padded_text, std::size_t wrapping, bool is_batch) {
  const auto flaw = json::validate(padded_text, wrapping);
  if (!flaw) return;
  if (trim(padded_text).empty()) throw Refusal(Code::empty_payload, "the body is empty");
  const auto before = padded_text.substr(0, flaw->offset);
  Refusal refusal(Code::invalid_json, fmt::format("invalid JSON at line {}, column {} (byte {}): {}{}",
                                                  1 + std::ranges::count(before, '\n'), column_at_end(before),
                                                  flaw->offset, flaw->what, advice(padded_text, flaw->offset)));
  if (is_batch && trim(before).starts_with('[')) refusal.index = index_at_end(before);
  throw Refusal(refusal);
}

void check_json_line(std::string_view padded_text) {
  const auto flaw = json::validate(padded_text);
  if (!flaw) return;
  const bool is_opening = trim(padded_text) == "{" || trim(padded_text) == "[";
  throw Refusal(
      Code::invalid_json,
      fmt::format("invalid JSON at column {}: {}{}", column_at_end(padded_text.substr(0, flaw->offset)), flaw->what,
                  is_opening ? "; JSON Lines needs each value on one line" : advice(padded_text, flaw->offset)));
}

void check_not_empty(std::string_view valid_json) {
  const auto value = trim(valid_json);
  const bool is_container = value.front() == '{' || value.front() == '[';
  if (is_container ? trim(value.substr(1)).size() == 1 : value == "null") {
    throw Refusal(Code::empty_payload, "the payload is empty: {}, [] and null carry nothing");
  }
}

}  // namespace outbox::ingest
