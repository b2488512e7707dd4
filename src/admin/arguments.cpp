#include "admin/arguments.hpp"

#include <fmt/ranges.h>

#include "core/json/validate.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace outbox::admin {
namespace {

constexpr std::size_t arguments_max = 64;

}  // namespace

void refuse_argument(std::string_view name, std::string_view rule) {
  throw Refusal(Code::invalid_request, fmt::format("'{}' {}", printable(name, 60), rule));
}

Arguments Arguments::of_query(const http::Request& request, std::initializer_list<std::string_view> known) {
  Arguments read;
  request.for_each_parameter([&](std::string_view name, std::string value) {
    if (!value.empty()) read.arguments_.push_back({std::string(name), std::move(value), {}});
  });
  read.check_names(known);
  return read;
}

Arguments Arguments::of_body(const http::Request& request, std::initializer_list<std::string_view> known) {
  request.for_each_parameter([](std::string_view name, const std::string& /*value*/) {
    refuse_argument(name, "is in the query string, but this call takes its arguments in a JSON body");
  });
  const auto text = trim(without_byte_order_mark(request.body));
  if (text.empty()) return {};
  // The server leaves a body the padding that this needs.
  if (const auto flaw = json::validate(text)) {
    throw Refusal(Code::invalid_json, fmt::format("invalid JSON at byte {}: {}", flaw->offset, flaw->what));
  }
  Arguments read = of_object(text);
  read.check_names(known);
  return read;
}

Arguments Arguments::of_object(std::string_view valid_json) {
  if (!json::is_object(valid_json)) throw Refusal(Code::invalid_request, "expected a JSON object");
  Arguments read;
  read.arguments_.reserve(4);
  std::string scratch;
  for (json::Children member(valid_json); member.next();) {
    if (read.arguments_.size() == arguments_max) throw Refusal(Code::invalid_request, "an object has too many members");
    if (member.value == "null") continue;
    Argument& argument =
        read.arguments_.emplace_back(Argument{std::string(json::unquote(member.name, scratch)), {}, member.value});
    if (!json::is_array(member.value)) argument.text = json::text_of(member.value, scratch);
  }
  return read;
}

void Arguments::check_names(std::initializer_list<std::string_view> known) const {
  for (const Argument& argument : arguments_) {
    if (std::ranges::count(known, argument.name) != 0) continue;
    refuse_argument(argument.name, fmt::format("is not known here; this call takes {}{}", fmt::join(known, ", "),
                                               std::empty(known) ? "no arguments" : ""));
  }
}

const Arguments::Argument* Arguments::find(std::string_view name) const {
  const auto argument = std::ranges::find(arguments_, name, &Argument::name);
  return argument == arguments_.end() ? nullptr : &*argument;
}

std::string Arguments::text(std::string_view name) const {
  const Argument* argument = find(name);
  if (argument && json::is_array(argument->json)) refuse_argument(name, "must be one value, not an array");
  return argument ? argument->text : "";
}

std::uint64_t Arguments::count(std::string_view name, std::uint64_t fallback, std::uint64_t min,
                               std::uint64_t max) const {
  if (!has(name)) return fallback;
  const auto number = parse_count(text(name));
  if (!number || *number < min || *number > max)
    refuse_argument(name, fmt::format("must be a whole number from {} to {}", min, max));
  return *number;
}

std::optional<Duration> Arguments::duration(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  const auto parsed = parse_duration_or_seconds(text(name));
  if (!parsed) refuse_argument(name, R"(must be a duration such as "500ms" or "20s")");
  return parsed;
}

std::optional<WallTime> Arguments::time(std::string_view name, WallTime now) const {
  if (!has(name)) return std::nullopt;
  if (const auto ago = parse_duration(text(name))) return now - std::chrono::ceil<WallTime::duration>(*ago);
  const auto parsed = parse_time(text(name));
  if (!parsed) refuse_argument(name, "must be a time such as 2026-07-28T12:00:00Z, or a duration such as 2h");
  return parsed;
}

bool Arguments::flag(std::string_view name) const {
  if (has(name) && text(name) != "true" && text(name) != "false") refuse_argument(name, "must be true or false");
  return text(name) == "true";
}

std::vector<std::string_view> Arguments::array(std::string_view name) const {
  const Argument* argument = find(name);
  if (!argument || !json::is_array(argument->json)) refuse_argument(name, "must be given, as an array");
  std::vector<std::string_view> elements;
  for (json::Children each(argument->json); each.next();) elements.push_back(each.value);
  return elements;
}

store::Filter Arguments::filter(bool dead) const {
  store::Filter filter{.dead = dead, .topic = text("topic"), .dead_class = to_lower(text("class"))};
  if (has("state")) {
    const auto state = static_cast<store::State>(std::ranges::find(store::state_names, to_lower(text("state"))) -
                                                 store::state_names.begin());
    if (state == store::State::delivered || state > store::State::dead)
      refuse_argument("state", "must be pending, leased, retrying or dead");
    filter.state = state;
    filter.dead = state == store::State::dead;
  }
  filter.died_since = time("since", system_clock().wall()).value_or(filter.died_since);
  return filter;
}

}  // namespace outbox::admin
