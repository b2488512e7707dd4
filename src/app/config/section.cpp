#include "app/config/section.hpp"

#include <cmath>
#include <numeric>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include "app/data_dir.hpp"
#include "core/file.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"

namespace outbox::app {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      diagonal =
          std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (to_lower(c) == to[i - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

std::string_view nearest(std::string_view word, const auto& names) {
  return *std::ranges::min_element(names, {}, [&](std::string_view name) { return edit_distance(word, name); });
}

// The value of `${NAME}` or `${file:PATH}`.
std::string look_up(const std::string& reference) {
  if (reference.starts_with("file:"))
    return std::string(trim(without_byte_order_mark(read_file(expand_home(reference.substr(5))))));
  const char* value = std::getenv(reference.c_str());
  if (!value) throw std::runtime_error(fmt::format("the environment variable {} is not set", printable(reference)));
  return value;
}

// "$${" stands for "${".
std::string expand(std::string_view text) {
  std::string expanded;
  for (auto start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    const auto end = text.find('}', start);
    expanded += text.substr(0, start);
    if (start > 0 && text[start - 1] == '$') {
      expanded += '{';
      text.remove_prefix(start + 2);
    } else if (end == std::string_view::npos) {
      throw std::runtime_error("'${' has no closing '}'");
    } else {
      expanded += look_up(std::string(text.substr(start + 2, end - start - 2)));
      text.remove_prefix(end + 1);
    }
  }
  return expanded += text;
}

// The parser quotes what it could not read, which may be a secret that lacks its quotation marks.
std::string without_quoted_values(std::string_view description) {
  if (description.find("redefine") != std::string_view::npos) return std::string(description);
  std::string text;
  while (!description.empty()) {
    text += take_until(description, '\'');
    if (description.empty()) break;
    const auto quoted = take_until(description, '\'');
    text += fmt::format("'{}'", quoted.size() <= 2 || text.ends_with("expected ") ? quoted : "…");
  }
  return text;
}

}  // namespace

void Section::read_file(const std::string& path, const Reader& reader) {
  toml::table table;
  try {
    const auto text = outbox::read_file(path);
    if (!is_utf8(text) || text.find('\0') != std::string::npos)
      throw UsageError(path + ": the file is not UTF-8; save it as UTF-8");
    table = toml::parse(text, std::string_view(path));
  } catch (const toml::parse_error& error) {
    throw UsageError(fmt::format("{}:{}: {}", path, error.source().begin.line,
                                 printable(without_quoted_values(error.description()))));
  } catch (const std::system_error& error) {
    throw UsageError(error.what());
  }
  Section(table, "").run(reader);
}

void Section::run(const Reader& reader) {
  reader(*this);
  for (const auto& entry : *table_.as_table()) {
    const auto key = entry.first.str();
    if (std::ranges::count(known_, key) != 0) continue;
    const auto guess = nearest(key, known_);
    // TOML reads [topics.a.b] as the table b inside the topic a.
    if (const auto dot = path_.find('.');
        dot != std::string::npos && entry.second.is_table() && edit_distance(key, guess) > 2) {
      fail(key, fmt::format(R"(unknown key; a name with a dot needs quotes, as in [{}."{}"], or did you mean '{}'?)",
                            path_.substr(0, dot), path_to(key).substr(dot + 1), guess));
    }
    fail(key, fmt::format("unknown key; did you mean '{}'?", guess));
  }
  if (!missing_.empty()) fail(missing_, "is required");
}

std::string Section::path_to(std::string_view key) const {
  return path_ + (path_.empty() || key.empty() ? "" : ".") + printable(key);
}

void Section::fail(std::string_view key, std::string_view rule) const {
  const toml::node* node = table_.as_table()->get(key);
  const auto& source = (node ? *node : table_).source();
  throw UsageError(
      fmt::format("{}:{}: {}: {}", source.path ? *source.path : "", source.begin.line, path_to(key), rule));
}

const toml::node* Section::find(std::string_view key) {
  known_.emplace_back(key);
  return table_.as_table()->get(key);
}

void Section::depend_on(std::string_view text) const {
  references_digest_ = hash64(text, references_digest_);
  if (parent_) parent_->depend_on(text);
}

void Section::depend_on_file(const std::string& path) const {
  try {
    if (std::filesystem::is_regular_file(path)) depend_on(outbox::read_file(path));
  } catch (const std::system_error& error) {
    depend_on(error.what());
  }
}

std::uint64_t Section::digest() const {
  std::ostringstream text;
  text << toml::json_formatter(table_);
  return hash64(text.str(), references_digest_);
}

std::string Section::existing_file(std::string_view key) {
  std::string path;
  read(key, path);
  if (path.empty()) return path;
  path = expand_home(path);
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) fail(key, "there is no such file");
  depend_on_file(path);
  return path;
}

void Section::pass_over_the_rest() {
  for (const auto& entry : *table_.as_table()) known_.emplace_back(entry.first.str());
}

void Section::require(std::string_view key) {
  if (!has(key) && missing_.empty()) missing_ = key;
}

void Section::read_table(std::string_view key, const Reader& reader) {
  const toml::node* node = find(key);
  if (!node) return;
  if (!node->is_table()) fail(key, "must be a table");
  Section(*node, path_to(key), this).run(reader);
}

void Section::read_each_table(std::string_view key, const std::function<void(const std::string&, Section&)>& reader) {
  read_table(key, [&](Section& tables) {
    std::vector<std::pair<toml::source_position, std::string>> names;
    for (const auto& entry : *tables.table_.as_table())
      names.emplace_back(entry.second.source().begin, entry.first.str());
    std::ranges::sort(names, [](const auto& a, const auto& b) { return a.first < b.first; });
    for (const auto& entry : names) {
      const std::string& name = entry.second;
      if (!is_name(name)) tables.fail(name, "a name has 1 to 128 letters, digits, '.', '_' and '-'");
      if (!tables.table_.as_table()->get(name)->is_table())
        tables.fail(name, fmt::format("belongs in a named table, such as [{}.NAME]", key));
      tables.read_table(name, [&](Section& section) { reader(name, section); });
    }
  });
}

void Section::read_list_of_tables(std::string_view key, const Reader& reader) {
  const toml::node* node = find(key);
  if (!node) return;
  if (!node->is_array_of_tables()) fail(key, "must be a list of one or more tables");
  std::size_t index = 0;
  for (const toml::node& element : *node->as_array())
    Section(element, fmt::format("{}[{}]", path_to(key), index++), this).run(reader);
}

std::string Section::text_of(const toml::node& node, std::string_view key, std::string_view expected) const {
  if (!node.is_string()) fail(key, fmt::format("must be {}", expected));
  try {
    auto text = expand(node.as_string()->get());
    depend_on(text);
    return text;
  } catch (const std::runtime_error& error) {
    fail(key, error.what());
  }
}

void Section::read(std::string_view key, bool& target) {
  const toml::node* node = find(key);
  if (!node) return;
  if (!node->is_boolean()) fail(key, "must be true or false, without quotes");
  target = node->as_boolean()->get();
}

void Section::read(std::string_view key, std::string& target) {
  const toml::node* node = find(key);
  if (!node) return;
  target = text_of(*node, key, "a string");
  if (target.empty()) fail(key, "must not be empty");
}

void Section::read(std::string_view key, std::vector<std::string>& target) {
  constexpr std::string_view expected = "a string or a list of strings";
  const toml::node* node = find(key);
  if (!node) return;
  target.clear();
  if (!node->is_array()) return target.push_back(text_of(*node, key, expected));
  for (const toml::node& element : *node->as_array()) target.push_back(text_of(element, key, expected));
}

void Section::read(std::string_view key, std::vector<std::pair<std::string, std::string>>& target) {
  read_table(key, [&](Section& pairs) {
    for (const auto& entry : *pairs.table_.as_table()) {
      const auto name = entry.first.str();
      target.emplace_back(name, pairs.text_of(*pairs.find(name), name, "a string"));
    }
  });
}

void Section::read(std::string_view key, Duration& target, Duration min) {
  constexpr std::string_view expected = R"(a duration with its unit, such as "500ms", "30s", "5m", "24h" or "7d")";
  const toml::node* node = find(key);
  if (!node) return;
  const auto duration =
      node->value_exact<std::int64_t>() == 0 ? Duration::zero() : parse_duration(text_of(*node, key, expected));
  if (!duration) fail(key, fmt::format("must be {}", expected));
  if (*duration < min) fail(key, "must be at least " + format_duration(min));
  target = *duration;
}

void Section::read_size(std::string_view key, std::size_t& target, std::size_t max, std::size_t min) {
  constexpr std::string_view expected = R"(a size such as "64KiB", "32MiB" or a number of bytes)";
  const toml::node* node = find(key);
  if (!node) return;
  const auto size =
      parse_size(node->is_integer() ? std::to_string(node->as_integer()->get()) : text_of(*node, key, expected));
  if (!size) fail(key, fmt::format("must be {}", expected));
  if (*size < min) fail(key, min == 1 ? "must be a size above zero" : "must be at least " + format_size(min));
  if (*size > max) fail(key, "must be at most " + format_size(max));
  target = *size;
}

void Section::read_fraction(std::string_view key, double& target) {
  const toml::node* node = find(key);
  if (!node) return;
  target = node->value<double>().value_or(0);
  if (std::isnan(target) || target <= 0 || target > 1) fail(key, "must be a fraction above 0 and up to 1, such as 0.8");
}

std::optional<std::int64_t> Section::integer(std::string_view key, std::int64_t min, std::int64_t max) {
  const toml::node* node = find(key);
  if (!node) return std::nullopt;
  const auto number = node->value_exact<std::int64_t>();
  if (!number || *number < min || *number > max)
    fail(key, fmt::format("must be a whole number from {} to {}", min, max));
  return number;
}

std::optional<std::size_t> Section::choice(std::string_view key, const std::vector<std::string_view>& names) {
  std::string value;
  read(key, value);
  if (value.empty()) return std::nullopt;
  const auto chosen = std::ranges::find(names, to_lower(value));
  if (chosen == names.end()) {
    fail(key, fmt::format("'{}' is not one of {}; did you mean '{}'?", printable(value), fmt::join(names, ", "),
                          nearest(value, names)));
  }
  return chosen - names.begin();
}

}  // namespace outbox::app
