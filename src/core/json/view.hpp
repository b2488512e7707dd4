#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reads JSON that is known to be valid. A value is the exact text that it was sent as, so nothing is re-serialised
// and no number is ever converted.
namespace outbox::json {

inline bool is_object(std::string_view value) { return value.starts_with('{'); }
inline bool is_array(std::string_view value) { return value.starts_with('['); }
inline bool is_string(std::string_view value) { return value.starts_with('"'); }

// Removes the string, number, literal or whole container that `text` starts with, and returns it.
std::string_view take_value(std::string_view& text);

// Steps through the members of an object or the elements of an array.
class Children {
 public:
  explicit Children(std::string_view container) : in_object_(is_object(container)), rest_(container) {}
  bool next();

  std::string_view name;  // with its quotes; empty in an array
  std::string_view value;

 private:
  bool in_object_;
  std::string_view rest_;
};

// A string's characters, held in `scratch` if it has escapes. A lone surrogate becomes its three-byte form.
std::string_view unquote(std::string_view string, std::string& scratch);
// A string's characters, or any other value as it stands.
inline std::string_view text_of(std::string_view value, std::string& scratch) {
  return is_string(value) ? unquote(value, scratch) : value;
}

// An object's member by name, or an array's element by number. Of members with the same name, the first counts.
std::optional<std::string_view> child(std::string_view container, std::string_view name);

// RFC 6901.
class Pointer {
 public:
  static std::optional<Pointer> parse(std::string_view text);
  std::optional<std::string_view> find(std::string_view value) const;
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::vector<std::string> steps_;
};

}  // namespace outbox::json
