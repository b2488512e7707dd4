#include "admin/message_json.hpp"

namespace outbox::admin {
namespace {

using Kind = Attribute::Kind;

void write_attributes(json::Writer& json, std::string_view name, const Envelope& envelope, Kind kind) {
  const auto belongs = [&](const Attribute& attribute) {
    return (attribute.kind == Kind::event_literal ? Kind::event_text : attribute.kind) == kind;
  };
  if (std::ranges::none_of(envelope.attributes, belongs)) return;
  json.key(name).begin_object();
  for (const Attribute& attribute : envelope.attributes) {
    if (belongs(attribute)) json.member(attribute.name, attribute.value);
  }
  json.end_object();
}

// The messages of a commit share their time.
const std::string& text_of(WallTime time) {
  thread_local std::pair<WallTime, std::string> last;
  if (last.second.empty() || last.first != time) last = {time, format_time(time)};
  return last.second;
}

}  // namespace

void write_content(json::Writer& json, const Messages& messages, std::size_t i) {
  const Envelope& envelope = messages.envelope(i);
  const Record& record = messages.records[i];
  json.member("topic", envelope.topic)
      .member("priority", envelope.priority)
      .member("content_type", envelope.content_type);
  json.member("received_at", text_of(record.received_wall));
  if (record.ordering_key.size > 0) json.member("ordering_key", messages.ordering_key(i));
  if (record.sequence != 0) json.member("sequence", record.sequence);
  write_attributes(json, "attributes", envelope, Kind::meta);
  write_attributes(json, "cloudevent", envelope, Kind::event_text);
  write_attributes(json, "headers", envelope, Kind::header);
  if (envelope.is_json) {
    json.key("payload").raw(messages.payload(i));
  } else {
    json.key("payload_base64").base64(messages.payload(i));
  }
}

void write_standing(json::Writer& json, const store::Standing& standing) {
  json.member("state", store::state_names[static_cast<std::size_t>(standing.state)]);
  // Nothing is kept of how a delivered message fared.
  if (standing.state == store::State::delivered) return;
  json.member("attempts", standing.attempts);
  if (standing.state == store::State::dead) {
    json.member("class", standing.dead_class).member("error", standing.error);
    json.member("died_at", format_time(standing.died_at)).member("blocks_key", standing.blocks_key);
  } else {
    json.member("waiting_for", standing.waiting_for);
    if (standing.next_attempt_in > Duration::zero())
      json.member("next_attempt_seconds", to_seconds(standing.next_attempt_in));
  }
  json.member_or_null("last_error", standing.error);
}

void write_ids(json::Writer& json, std::string_view name, const std::vector<MessageId>& ids,
               const std::vector<std::string>& unparsed) {
  json.key(name).begin_array();
  for (const MessageId& id : ids) json.value(id);
  for (const std::string& text : unparsed) json.value(text);
  json.end_array();
}

}  // namespace outbox::admin
