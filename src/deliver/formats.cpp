#include "deliver/formats.hpp"

#include "core/json/validate.hpp"
#include "core/json/writer.hpp"

namespace outbox::deliver {
namespace {

bool has_line_break(std::string_view text) {
  return text.find('\n') != std::string_view::npos || text.find('\r') != std::string_view::npos;
}

// In valid JSON a line break can only be spacing.
void append_on_one_line(std::string& out, std::string_view valid_json) {
  if (has_line_break(valid_json)) {
    std::ranges::copy_if(valid_json, std::back_inserter(out), [](char c) { return c != '\n' && c != '\r'; });
  } else {
    out += valid_json;
  }
}

// Writes messages as CloudEvents. One that came as an event keeps its identity and attributes; any other is given them.
class EventWriter {
 public:
  void write(std::string& out, const Parcel& parcel) {
    json::Writer json(out);
    json.begin_object().member("specversion", "1.0");
    write_attributes(json, parcel);
    write_routing(json, parcel);
    if (!parcel.envelope.content_type.empty()) json.member("datacontenttype", parcel.envelope.content_type);
    // As a JSON value, spacing around the payload would be lost, and line breaks would end a line of a file.
    if (parcel.envelope.is_json && trim(parcel.payload).size() == parcel.payload.size() &&
        !has_line_break(parcel.payload)) {
      json.key("data").raw(parcel.payload);
    } else if (!parcel.payload.empty()) {
      json.key("data_base64").base64(parcel.payload);
    }
    json.end_object();
  }

 private:
  static bool has_event_attribute(const Parcel& parcel, std::string_view name) {
    return std::ranges::any_of(parcel.envelope.attributes,
                               [&](const auto& each) { return is_of_event(each) && each.name == name; });
  }
  // Whether this writer sets the attribute itself.
  static bool is_ours(std::string_view name, const Parcel& parcel) {
    return name == "outboxid" || (name == "sequence" && parcel.record.sequence != 0);
  }

  // CloudEvents names have only lower-case letters and digits, and some are taken.
  static std::string extension_name(const Attribute& meta, const Parcel& parcel, const std::vector<std::string>& used) {
    constexpr std::array reserved{"specversion", "id",           "source",          "type",     "time",
                                  "subject",     "dataschema",   "datacontenttype", "data",     "topic",
                                  "priority",    "partitionkey", "sequence",        "outboxid", "outboxreplay"};
    std::string name = letters_and_digits(meta.name);
    // Another outboxd takes names of up to 128 characters.
    name = name.substr(0, 120);
    const std::string fallback = "meta" + name;
    for (int number = 1; name.empty() || std::ranges::count(reserved, name) != 0 ||
                         std::ranges::count(used, name) != 0 || has_event_attribute(parcel, name);
         ++number) {
      name = number == 1 ? fallback : fallback + std::to_string(number);
    }
    return name;
  }

  void write_attributes(json::Writer& json, const Parcel& parcel) {
    if (has_event_attribute(parcel, "id")) {
      json.member("outboxid", parcel.ticket.id);
    } else {
      if (time_text_.empty() || time_ != parcel.record.received_wall)
        time_text_ = format_time(time_ = parcel.record.received_wall);
      json.member("id", parcel.ticket.id)
          .member("source", "/outboxd")
          .member("type", parcel.envelope.topic)
          .member("time", time_text_);
    }
    std::vector<std::string> extensions;
    for (const Attribute& attribute : parcel.envelope.attributes) {
      if (!is_of_event(attribute)) {
        json.member(extensions.emplace_back(extension_name(attribute, parcel, extensions)), attribute.value);
      } else if (is_ours(attribute.name, parcel) || is_superseded(attribute, parcel.ticket)) {
        continue;
      } else if (attribute.kind == Attribute::Kind::event_literal) {
        json.key(attribute.name).raw(attribute.value);
      } else {
        json.member(attribute.name, attribute.value);
      }
    }
  }

  static void write_routing(json::Writer& json, const Parcel& parcel) {
    json.member("topic", parcel.envelope.topic).member("priority", parcel.envelope.priority);
    if (!parcel.ordering_key.empty()) json.member("partitionkey", parcel.ordering_key);
    if (parcel.record.sequence != 0) json.member("sequence", std::to_string(parcel.record.sequence));
    if (parcel.ticket.replay != 0) json.member(replay_extension, idempotency_key(parcel.ticket));
  }

  WallTime time_;
  std::string time_text_;
};

std::string encode(Format format, std::span<const Parcel> parcels, bool as_lines) {
  std::size_t size = 2;
  for (const Parcel& parcel : parcels) size += parcel.payload.size() + (format == Format::cloudevents ? 256 : 1);
  std::string out;
  out.reserve(size);
  if (!as_lines) out += '[';
  EventWriter events;
  for (const Parcel& parcel : parcels) {
    if (format == Format::cloudevents) {
      events.write(out, parcel);
    } else if (as_lines) {
      append_on_one_line(out, parcel.payload);
    } else {
      out += parcel.payload;
    }
    out += as_lines ? '\n' : &parcel == &parcels.back() ? ']' : ',';
  }
  return out;
}

}  // namespace

std::optional<std::string> format_objection(Format format, const Parcel& parcel) {
  const auto is_text = [](const Attribute& attribute) { return is_utf8(attribute.value); };
  if (format == Format::cloudevents && !(is_utf8(parcel.ordering_key) && is_utf8(parcel.envelope.content_type) &&
                                         std::ranges::all_of(parcel.envelope.attributes, is_text))) {
    return "a CloudEvent cannot carry an ordering key, content type or attribute that is not UTF-8";
  }
  if (format == Format::single || format == Format::cloudevents || parcel.envelope.is_json ||
      !json::scan(parcel.payload)) {
    return std::nullopt;
  }
  return fmt::format(
      "the format {} carries only JSON, and this payload is not JSON; the format cloudevents carries any",
      format == Format::ndjson ? "ndjson" : "json_array");
}

std::string encode_lines(Format format, std::span<const Parcel> parcels) { return encode(format, parcels, true); }
std::string encode_array(Format format, std::span<const Parcel> parcels) { return encode(format, parcels, false); }

}  // namespace outbox::deliver
