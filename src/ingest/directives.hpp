#pragma once

#include "http/server/request.hpp"
#include "ingest/options.hpp"

namespace outbox::ingest {

enum class BodyKind { opaque, json, json_elements, json_lines, cloudevent, cloudevent_batch };

BodyKind kind_of_media_type(std::string_view content_type);

// What a request's URL and headers say about its messages. It points into the request.
struct Directives {
  // Refuses a bad topic, parameter or header.
  explicit Directives(const http::Request& request);

  bool is_batch() const {
    return kind == BodyKind::json_elements || kind == BodyKind::json_lines || kind == BodyKind::cloudevent_batch;
  }

  std::string topic;  // empty if the URL names none
  BodyKind kind = BodyKind::opaque;
  bool has_event_headers = false;
  bool is_authenticated = false;  // by a token, or by a signature for `topic`
  std::string_view content_type;
  std::optional<Priority> priority;
  std::string_view ordering_key;
  std::string idempotency_key;
  Duration max_age{};
  std::uint32_t max_attempts = 0;
  std::vector<Attribute> attributes;
};

inline constexpr std::string_view default_topic = "default";

// Decoded, but not checked.
std::optional<std::string> topic_in_path(std::string_view path);
std::optional<Priority> parse_priority(std::string_view text);
void check_topic(std::string_view topic);

}  // namespace outbox::ingest
