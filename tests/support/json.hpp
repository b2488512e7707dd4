#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace outbox::test {

// A JSON value, as the exact text that it came as. Whatever is absent reads as null.
class Json {
 public:
  // Throws unless `text` is valid.
  explicit Json(std::string_view text = "null");

  Json operator[](std::string_view name) const;
  Json operator[](std::size_t index) const { return (*this)[std::to_string(index)]; }

  const std::string& raw() const { return text_; }
  bool is_null() const { return text_ == "null"; }
  // A string's characters, or any other value's text.
  std::string text() const;
  // These throw unless it is a number.
  double number() const { return std::stod(text_); }
  std::int64_t integer() const { return std::stoll(text_); }
  // An array's elements or an object's values.
  std::vector<Json> items() const;
  // The text of each item, or of that member of each.
  std::vector<std::string> texts(std::string_view member = "") const;

 private:
  std::string text_;
};

// Without their line breaks.
std::vector<std::string> lines_of(std::string_view text);

}  // namespace outbox::test
