#include "ingest/directives.hpp"

#include <fmt/core.h>

#include "core/refusal.hpp"
#include "core/text.hpp"
#include "http/percent.hpp"

namespace outbox::ingest {
namespace {

[[noreturn]] void refuse_header(std::string_view name, std::string_view rule) {
  throw Refusal(Code::invalid_header, fmt::format("the header {} {}", name, rule));
}

std::string_view checked_key(std::string_view header, std::string_view key) {
  if (key.empty() || key.size() > key_size_max) refuse_header(header, "must hold 1 to 1,024 bytes");
  return key;
}

// RFC 8941's form, or the bare text.
std::string unquoted(std::string_view value) {
  if (value.size() < 2 || !value.starts_with('"') || !value.ends_with('"')) return std::string(value);
  std::string text;
  for (std::size_t i = 1; i + 1 < value.size(); ++i) text += value[value[i] == '\\' ? ++i : i];
  return text;
}

void read_own_headers(const http::Request& request, Directives& directives) {
  if (const auto value = request.header("outbox-priority")) {
    directives.priority = parse_priority(*value);
    if (!directives.priority) refuse_header("Outbox-Priority", "must be a whole number from 0 to 255");
  }
  if (const auto value = request.header("outbox-ordering-key")) {
    directives.ordering_key = checked_key("Outbox-Ordering-Key", *value);
  }
  if (const auto value = request.header("outbox-max-age")) {
    const auto age = parse_duration_or_seconds(*value);
    if (!age || *age == Duration::zero())
      refuse_header("Outbox-Max-Age", "must be seconds, or a duration such as 90s or 2h, above zero");
    directives.max_age = *age;
  }
  if (const auto value = request.header("outbox-max-attempts")) {
    const auto attempts = parse_count(*value).value_or(0);
    if (attempts == 0 || attempts > INT32_MAX)
      refuse_header("Outbox-Max-Attempts", "must be a whole number above zero");
    directives.max_attempts = static_cast<std::uint32_t>(attempts);
  }
}

void add_attribute(std::vector<Attribute>& attributes, std::string_view name, std::string_view value) {
  constexpr std::size_t attributes_max = 100;
  if (name.empty()) refuse_header("Outbox-Meta-NAME", "needs a name");
  if (const auto same = std::ranges::find(attributes, name, &Attribute::name); same != attributes.end()) {
    same->value.append(", ").append(value);
    return;
  }
  if (attributes.size() == attributes_max) refuse_header("Outbox-Meta-NAME", "may come with 100 names at most");
  attributes.push_back({Attribute::Kind::meta, std::string(name), std::string(value)});
}

bool wants_split(const http::Request& request) {
  std::string value = "false";
  request.for_each_parameter([&](std::string_view name, const std::string& given) {
    if (name == "split") value = to_lower(given);
  });
  if (value == "false" || value == "0") return false;
  if (value == "true" || value == "1" || value.empty()) return true;
  throw Refusal(Code::invalid_request, "the parameter split must be true or false");
}

}  // namespace

BodyKind kind_of_media_type(std::string_view content_type) {
  const auto type = trim(take_until(content_type, ';'));
  const auto is = [&](std::string_view name) { return equal_ignoring_case(type, name); };
  if (is("application/json")) return BodyKind::json;
  if (is("application/x-ndjson") || is("application/ndjson") || is("application/jsonl")) return BodyKind::json_lines;
  if (is("application/cloudevents+json")) return BodyKind::cloudevent;
  if (is("application/cloudevents-batch+json")) return BodyKind::cloudevent_batch;
  return type.size() > 5 && equal_ignoring_case(type.substr(type.size() - 5), "+json") ? BodyKind::json
                                                                                       : BodyKind::opaque;
}

std::optional<Priority> parse_priority(std::string_view text) {
  const auto number = parse_count(text);
  return number && *number <= 255 ? std::optional(static_cast<Priority>(*number)) : std::nullopt;
}

std::optional<std::string> topic_in_path(std::string_view path) {
  constexpr std::string_view prefix = "/ingest/";
  return path.starts_with(prefix) ? std::optional(http::percent_decode(path.substr(prefix.size()))) : std::nullopt;
}

void check_topic(std::string_view topic) {
  if (is_name(topic)) return;
  throw Refusal(Code::invalid_topic, fmt::format("'{}' is not a topic: use 1 to 128 letters, digits, '.', '_' and '-'",
                                                 printable(topic, 140)));
}

Directives::Directives(const http::Request& request) : content_type(request.header("content-type").value_or("")) {
  if (auto named = topic_in_path(request.path())) {
    topic = std::move(*named);
    check_topic(topic);
  }

  bool has_own_headers = false;
  request.for_each_header([&](std::string_view name, std::string_view value) {
    constexpr std::string_view meta_prefix = "outbox-meta-";
    has_event_headers |= name == "ce-specversion" || name == "ce-id" || name == "ce-source" || name == "ce-type";
    has_own_headers |= name.starts_with("outbox-");
    if (name.starts_with(meta_prefix)) add_attribute(attributes, name.substr(meta_prefix.size()), value);
  });
  if (has_own_headers) read_own_headers(request, *this);
  if (const auto value = request.header("idempotency-key")) {
    idempotency_key = unquoted(*value);
    checked_key("Idempotency-Key", idempotency_key);
  }

  kind = kind_of_media_type(content_type);
  const bool split = wants_split(request);
  if (kind == BodyKind::cloudevent || kind == BodyKind::cloudevent_batch) {
    has_event_headers = false;
  } else if (has_event_headers) {
    // The body is one event's data.
    if (kind != BodyKind::json) kind = BodyKind::opaque;
  } else if (split && kind == BodyKind::json) {
    kind = BodyKind::json_elements;
  } else if (split && kind == BodyKind::opaque) {
    throw Refusal(Code::invalid_header, "split=true needs the Content-Type application/json");
  }
}

}  // namespace outbox::ingest
