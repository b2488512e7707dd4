#include "loadgen/bodies.hpp"

#include "loadgen/text.hpp"

namespace loadgen {
namespace {

void split_lines(std::string_view body, std::vector<std::string_view>& lines) {
  while (const auto line = take_line(body)) {
    if (!line->empty()) lines.push_back(*line);
  }
  if (!body.empty()) lines.push_back(body);
}

/// Splits the text between an array's brackets at its own commas. Elements keep their exact bytes.
void split_elements(std::string_view text, std::vector<std::string_view>& elements) {
  if (trim(text).empty()) return;
  std::size_t start = 0;
  int depth = 0;
  bool in_string = false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char c = text[index];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++index;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (c == '}' || c == ']') {
      --depth;
    } else if (c == ',' && depth == 0) {
      elements.push_back(trim(text.substr(start, index - start)));
      start = index + 1;
    }
  }
  elements.push_back(trim(text.substr(start)));
}

}  // namespace

std::string_view name_of(Format format) {
  if (format == Format::single) return "single";
  return format == Format::ndjson ? "ndjson" : "json_array";
}

void split_payloads(Format format, std::string_view body, std::vector<std::string_view>& payloads) {
  payloads.clear();
  const std::string_view trimmed = trim(body);
  if (format == Format::ndjson) {
    split_lines(body, payloads);
  } else if (format == Format::json_array && trimmed.starts_with('[') && trimmed.ends_with(']')) {
    split_elements(trimmed.substr(1, trimmed.size() - 2), payloads);
  } else {
    payloads.push_back(body);
  }
}

void find_message_ids(std::string_view body, std::vector<std::string_view>& ids) {
  ids.clear();
  const std::size_t colon = body.find(':', body.find("\"message_id"));
  if (colon == std::string_view::npos) return;
  std::string_view value = trim(body.substr(colon + 1));
  if (value.starts_with('[')) {
    split_elements(value.substr(1, value.find(']') - 1), ids);
  } else {
    ids.push_back(trim(value.substr(0, value.find_first_of(",}"))));
  }
  for (std::string_view& id : ids) id = id.size() < 2 ? "" : id.substr(1, id.size() - 2);
}

}  // namespace loadgen
