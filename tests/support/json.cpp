#include "support/json.hpp"

#include <stdexcept>

#include "core/json/validate.hpp"
#include "core/json/view.hpp"
#include "core/text.hpp"

namespace outbox::test {

Json::Json(std::string_view text) : text_(trim(text)) {
  constexpr std::size_t levels_around_payloads = 3;
  if (json::scan(text, levels_around_payloads)) throw std::runtime_error("not JSON: " + printable(text));
}

Json Json::operator[](std::string_view name) const { return Json(json::child(text_, name).value_or("null")); }

std::string Json::text() const {
  std::string scratch;
  return std::string(json::text_of(text_, scratch));
}

std::vector<Json> Json::items() const {
  if (!json::is_array(text_) && !json::is_object(text_)) throw std::runtime_error("no items in " + printable(text_));
  std::vector<Json> all;
  for (json::Children each(text_); each.next();) all.emplace_back(each.value);
  return all;
}

std::vector<std::string> Json::texts(std::string_view member) const {
  std::vector<std::string> all;
  for (const Json& item : items()) all.push_back(member.empty() ? item.text() : item[member].text());
  return all;
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) lines.emplace_back(take_until(text, '\n'));
  return lines;
}

}  // namespace outbox::test
