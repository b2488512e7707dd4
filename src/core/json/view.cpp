#include "core/json/view.hpp"

#include <charconv>

#include "core/text.hpp"
#include "core/units.hpp"

namespace outbox::json {
namespace {

// The offset just past the string that opens at `at`.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  for (;;) {
    at = text.find('"', at + 1);
    std::size_t backslashes = 0;
    while (text[at - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return at + 1;
  }
}

std::size_t end_of_container(std::string_view text) {
  std::size_t at = 0;
  std::size_t depth = 0;
  do {
    const char c = text[at];
    at = c == '"' ? end_of_string(text, at) : at + 1;
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
  } while (depth > 0);
  return at;
}

std::size_t end_of_literal(std::string_view text) {
  return std::ranges::find_if(text, [](char c) { return c == ',' || c == '}' || c == ']' || is_space(c); }) -
         text.begin();
}

void skip_space(std::string_view& text) {
  while (is_space(text.front())) text.remove_prefix(1);
}

char32_t code_unit(std::string_view escape) {
  std::uint32_t unit = 0;
  std::from_chars(escape.data() + 2, escape.data() + 6, unit, 16);
  return unit;
}

void append_utf8(std::string& out, char32_t point) {
  const int continuations = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  const unsigned lead = continuations == 0 ? 0 : 0xFF80U >> continuations;
  out += static_cast<char>(lead | point >> (6 * continuations));
  for (int i = continuations - 1; i >= 0; --i) out += static_cast<char>(0x80 | (point >> (6 * i) & 0x3F));
}

// Decodes the escape that `text` starts with and returns its length.
std::size_t unescape(std::string_view text, std::string& out) {
  if (text[1] != 'u') {
    const auto known = std::string_view("bfnrt").find(text[1]);
    out += known == std::string_view::npos ? text[1] : "\b\f\n\r\t"[known];
    return 2;
  }
  const char32_t first = code_unit(text);
  const char32_t second = text.substr(6).starts_with("\\u") ? code_unit(text.substr(6)) : 0;
  const bool is_pair = (first & 0xFC00) == 0xD800 && (second & 0xFC00) == 0xDC00;
  append_utf8(out, is_pair ? 0x10000 + ((first & 0x3FF) << 10) + (second & 0x3FF) : first);
  return is_pair ? 12 : 6;
}

}  // namespace

std::string_view take_value(std::string_view& text) {
  const auto size = is_string(text)                     ? end_of_string(text, 0)
                    : is_object(text) || is_array(text) ? end_of_container(text)
                                                        : end_of_literal(text);
  const auto value = text.substr(0, size);
  text.remove_prefix(size);
  return value;
}

bool Children::next() {
  const auto closes = [&] {
    skip_space(rest_);
    return rest_.front() == '}' || rest_.front() == ']';
  };
  if (closes()) return false;
  rest_.remove_prefix(1);  // the opening bracket, or a comma
  if (closes()) return false;
  if (in_object_) {
    name = take_value(rest_);
    skip_space(rest_);
    rest_.remove_prefix(1);
    skip_space(rest_);
  }
  value = take_value(rest_);
  return true;
}

std::string_view unquote(std::string_view string, std::string& scratch) {
  auto rest = string.substr(1, string.size() - 2);
  auto backslash = rest.find('\\');
  if (backslash == std::string_view::npos) return rest;
  scratch.clear();
  for (; backslash != std::string_view::npos; backslash = rest.find('\\')) {
    scratch += rest.substr(0, backslash);
    rest.remove_prefix(backslash + unescape(rest.substr(backslash), scratch));
  }
  return scratch += rest;
}

std::optional<std::string_view> child(std::string_view container, std::string_view name) {
  Children children(container);
  if (is_object(container)) {
    std::string scratch;
    while (children.next()) {
      if (unquote(children.name, scratch) == name) return children.value;
    }
  } else if (auto index = parse_count(name); index && is_array(container)) {
    while (children.next()) {
      if ((*index)-- == 0) return children.value;
    }
  }
  return std::nullopt;
}

std::optional<Pointer> Pointer::parse(std::string_view text) {
  if (!text.starts_with('/')) return std::nullopt;
  Pointer pointer;
  pointer.text_ = text;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '/') {
      pointer.steps_.emplace_back();
    } else if (text[i] != '~') {
      pointer.steps_.back() += text[i];
    } else if (text.substr(i).starts_with("~0") || text.substr(i).starts_with("~1")) {
      pointer.steps_.back() += text[++i] == '0' ? '~' : '/';
    } else {
      return std::nullopt;
    }
  }
  return pointer;
}

std::optional<std::string_view> Pointer::find(std::string_view value) const {
  std::optional<std::string_view> found = trim(value);
  for (auto step = steps_.begin(); found && step != steps_.end(); ++step) found = child(*found, *step);
  return found;
}

}  // namespace outbox::json
