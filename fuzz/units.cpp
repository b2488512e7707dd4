// Sizes, durations, times, ids, base64 and JSON pointers. The input is the text, which each parser gets.
#include "core/units.hpp"

#include <cmath>
#include <regex>

#include "core/json/view.hpp"
#include "core/json/writer.hpp"
#include "core/message_id.hpp"
#include "core/text.hpp"
#include "fuzz/target.hpp"

namespace outbox::fuzz {
namespace {

// Amounts for people have one decimal, and are at least 1 of their unit.
bool is_near(double shown, double exact, double least) { return std::abs(shown - exact) <= exact * 0.051 + least; }

void check_size(const std::string& text) {
  const auto size = parse_size(text);
  invariant(size == parse_size(" " + to_lower(text) + "\r\n"), "letter case and spacing change no size");
  if (const auto count = parse_count(text); count && *count < 1ULL << 53)
    invariant(size == count, "a bare number is bytes");
  if (!size) return;
  invariant(text.find_first_of("0123456789") != std::string::npos, "a size has a digit");
  const auto shown = parse_size(format_size(*size));
  invariant(*size > 9e16 || (shown && is_near(*shown, *size, 0)), "a size reads back as it is shown");
}

void check_duration(const std::string& text) {
  const auto duration = parse_duration(text);
  invariant(duration == parse_duration(" " + to_lower(text) + "\r\n"), "letter case and spacing change no duration");
  invariant(parse_duration_or_seconds(text).value_or(0s) >= 0s, "no duration is negative");
  if (!duration) return;
  invariant(parse_duration_or_seconds(text) == duration, "allowing bare seconds changes no duration");
  if (duration->count() > 4e16 || trim(text) == "0") return;
  const auto longer = parse_duration("1s" + text);
  invariant(!longer || std::chrono::abs(*longer - *duration - 1s) <= 1ms, "the parts of a duration add up");
  const auto shown = parse_duration(format_duration(*duration));
  invariant(shown && is_near(shown->count(), duration->count(), 50), "a duration reads back as it is shown");
}

void check_time(const std::string& text) {
  static const std::regex our_form(R"(\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d\.\d{3}Z)");
  const auto time = parse_time(text);
  if (!time) return;
  const auto shown = format_time(*time);
  // An offset can take a time out of the years that have four digits.
  if (std::regex_match(shown, our_form)) invariant(parse_time(shown) == time, "a time reads back as it is shown");
  if (std::regex_match(text, our_form)) invariant(shown == text, "a time in UTC is shown as it was given");
}

void check_id(std::string_view text) {
  if (const auto id = MessageId::parse(text)) invariant(id->text() == to_lower(text), "an id has one spelling");
  const MessageId id{std::hash<std::string_view>()(text), std::hash<std::string>()(to_lower(text) + '.') >> 6};
  invariant(MessageId::parse(id.text()) == id, "an id reads back");
}

void check_base64(std::string_view text) {
  std::string encoded;
  append_base64(encoded, text);
  invariant(decode_base64(encoded) == text, "base64 reads back");
  const auto decoded = decode_base64(text);
  if (!decoded) return;
  std::string digits(text), again;
  std::erase_if(digits, [](char c) { return is_space(c) || c == '='; });
  append_base64(again, *decoded);
  // The last digit may have spare bits.
  invariant(digits.empty() || again.starts_with(digits.substr(0, digits.size() - 1)), "no digit is dropped");
}

void check_pointer(std::string_view name) {
  json::Pointer::parse(name);
  if (!is_utf8(name)) return;
  std::string pointer = "/", object;
  for (const char c : name) pointer += c == '~' ? "~0" : c == '/' ? "~1" : std::string(1, c);
  json::Writer(object).begin_object().member(name, 7).end_object();
  invariant(json::Pointer::parse(pointer)->find(object) == "7", "a pointer can name any member");
}

}  // namespace

void try_input(std::string_view input) {
  const std::string text(input.substr(0, 400));
  check_size(text);
  check_duration(text);
  check_time(text);
  check_id(input);
  check_base64(input);
  check_pointer(input);
  const auto line = printable(input, 20);
  invariant(line.size() < 30 && is_utf8(line) && std::ranges::none_of(line, is_control), "printable text is safe");
}

}  // namespace outbox::fuzz
