#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include <fmt/compile.h>

#include "core/message_id.hpp"
#include "core/text.hpp"

namespace outbox::json {

// Appends JSON to a string. Unlike a document tree, it can embed a payload's bytes as they are.
class Writer {
 public:
  explicit Writer(std::string& out) : out_(out) {}

  Writer& begin_object() { return open('{'); }
  Writer& end_object() { return close('}'); }
  Writer& begin_array() { return open('['); }
  Writer& end_array() { return close(']'); }

  Writer& key(std::string_view name) {
    value(name);
    out_ += ':';
    needs_comma_ = false;
    return *this;
  }
  Writer& member(std::string_view name, const auto& content) { return key(name).value(content); }
  Writer& member_or_null(std::string_view name, std::string_view text) {
    return text.empty() ? key(name).raw("null") : member(name, text);
  }

  // Bytes that are not UTF-8 become U+FFFD.
  Writer& value(std::string_view text);
  Writer& value(const MessageId& id) {
    return quoted([&] { id.append_to(out_); });
  }
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Writer& value(Number number) {
    fmt::format_to(std::back_inserter(start_value()), FMT_COMPILE("{}"), number);
    return *this;
  }
  Writer& base64(std::string_view bytes) {
    return quoted([&] { append_base64(out_, bytes); });
  }
  Writer& raw(std::string_view valid_json) {
    start_value() += valid_json;
    return *this;
  }

 private:
  std::string& start_value() {
    if (needs_comma_) out_ += ',';
    needs_comma_ = true;
    return out_;
  }
  Writer& quoted(const auto& append_content) {
    start_value() += '"';
    append_content();
    return close('"');
  }
  Writer& open(char bracket) {
    start_value() += bracket;
    needs_comma_ = false;
    return *this;
  }
  Writer& close(char bracket) {
    out_ += bracket;
    needs_comma_ = true;
    return *this;
  }

  std::string& out_;
  bool needs_comma_ = false;
};

}  // namespace outbox::json
