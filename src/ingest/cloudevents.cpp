#include "ingest/cloudevents.hpp"

#include <fmt/core.h>

#include "core/attributes.hpp"
#include "core/json/validate.hpp"
#include "core/refusal.hpp"
#include "core/text.hpp"
#include "http/percent.hpp"

namespace outbox::ingest {
namespace {

// More than headers can give a message, so that any can be relayed with the attributes that relaying adds.
constexpr std::size_t attributes_max = 128;
constexpr std::size_t attribute_bytes_max = 72 * KiB;

[[noreturn]] void refuse(const std::string& why) { throw Refusal(Code::invalid_event, "invalid CloudEvent: " + why); }

// Gathers an event's attributes, the same way in every mode.
class EventReader {
 public:
  explicit EventReader(const Directives& directives) : directives_(directives) { particulars_.attributes.reserve(4); }

  void add(std::string_view name, std::string_view value, bool is_literal) {
    bytes_ += name.size() + value.size();
    if (++count_ > attributes_max || bytes_ > attribute_bytes_max) {
      refuse("it has more than 128 attributes, or more than 72 KiB of them");
    }
    if (name == "specversion") {
      version_ = value;
    } else if (name == "datacontenttype") {
      if (std::ranges::any_of(value, [](char c) { return is_control(c) && c != '\t'; }))
        refuse("datacontenttype holds a control character");
      particulars_.content_type = value;
    } else if (name == "partitionkey") {
      particulars_.ordering_key = value;
    } else if (name == "topic") {
      particulars_.topic = value;
    } else if (name == "priority") {
      particulars_.priority = parse_priority(value);
      if (!particulars_.priority) refuse("priority must be a whole number from 0 to 255");
    } else {
      if (name == replay_extension) particulars_.replay = value;
      keep(name, value, is_literal);
    }
  }

  Particulars finish() {
    if (version_ != "1.0") refuse(version_.empty() ? "specversion is missing" : "specversion must be 1.0");
    const auto id = required("id");
    const auto source = required("source");
    const auto type = required("type");
    if (id.size() > key_size_max || source.size() > key_size_max) refuse("id and source may have 1,024 bytes each");
    particulars_.identity = fmt::format("{}:{}{}", source.size(), source, id);
    particulars_.is_relayed =
        source == "/outboxd" || std::ranges::count(particulars_.attributes, "outboxid", &Attribute::name) != 0;
    if (particulars_.topic.empty()) {
      if (directives_.topic.empty() && !is_name(type)) {
        throw Refusal(
            Code::invalid_topic,
            fmt::format("the event's type '{}' cannot be a topic; name one in the URL, or in the extension topic",
                        printable(type, 140)));
      }
      particulars_.topic = type;
    }
    if (directives_.topic.empty()) check_topic(particulars_.topic);
    return std::move(particulars_);
  }

 private:
  void keep(std::string_view name, std::string_view value, bool is_literal) {
    // The name will become part of a header.
    if (!is_name(name) || name == "data" || name == "data_base64")
      refuse(fmt::format("'{}' is not an attribute name", printable(name, 60)));
    auto& kept = particulars_.attributes;
    if (std::ranges::count(kept, name, &Attribute::name) != 0) refuse(fmt::format("{} comes twice", name));
    kept.push_back({is_literal ? Attribute::Kind::event_literal : Attribute::Kind::event_text, std::string(name),
                    std::string(value)});
  }

  std::string_view required(std::string_view name) const {
    const auto attribute = std::ranges::find(particulars_.attributes, name, &Attribute::name);
    if (attribute == particulars_.attributes.end() || attribute->value.empty())
      refuse(fmt::format("{} is missing", name));
    if (attribute->kind != Attribute::Kind::event_text) refuse(fmt::format("{} must be a string", name));
    return attribute->value;
  }

  const Directives& directives_;
  Particulars particulars_;
  std::string version_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

bool names_json(std::string_view content_type) {
  const auto kind = kind_of_media_type(content_type);
  return kind != BodyKind::opaque && kind != BodyKind::json_lines;
}

Extent add_data(std::string_view data, Particulars& particulars, Messages& messages) {
  if (particulars.content_type.empty()) particulars.content_type = "application/json";
  // Under another content type, a string stands for its characters.
  particulars.is_json = names_json(particulars.content_type) || !json::is_string(data);
  std::string scratch;
  return messages.add_bytes(particulars.is_json ? data : json::unquote(data, scratch));
}

Extent add_base64_data(std::string_view data, Particulars& particulars, Messages& messages) {
  std::string scratch;
  const auto bytes = json::is_string(data) ? decode_base64(json::unquote(data, scratch)) : std::nullopt;
  if (!bytes) refuse("data_base64 is not base64");
  particulars.is_json = names_json(particulars.content_type) && !json::scan(*bytes);
  return messages.add_bytes(*bytes);
}

}  // namespace

Particulars read_event_headers(const http::Request& request, const Directives& directives) {
  EventReader reader(directives);
  request.for_each_header([&](std::string_view name, std::string_view value) {
    if (name.starts_with("ce-")) reader.add(name.substr(3), http::percent_decode(value), false);
  });
  return reader.finish();
}

std::pair<Particulars, Extent> read_event(std::string_view event, const Directives& directives, Messages& messages) {
  if (!json::is_object(event)) refuse("it is not a JSON object");
  EventReader reader(directives);
  std::optional<std::string_view> data, base64;
  std::string name_scratch, value_scratch;
  for (json::Children member(event); member.next();) {
    const auto name = json::unquote(member.name, name_scratch);
    if (name == "data") {
      data = member.value;
    } else if (member.value == "null") {
      continue;
    } else if (name == "data_base64") {
      base64 = member.value;
    } else {
      // The specification has no structured attributes, but SDKs let them through; they are kept as text.
      const bool is_literal =
          !json::is_string(member.value) && !json::is_object(member.value) && !json::is_array(member.value);
      reader.add(name, json::text_of(member.value, value_scratch), is_literal);
    }
  }
  Particulars particulars = reader.finish();
  if (base64 && data && *data != "null") refuse("it has both data and data_base64");
  const Extent payload = base64 ? add_base64_data(*base64, particulars, messages)
                         : data ? add_data(*data, particulars, messages)
                                : Extent{};
  return {std::move(particulars), payload};
}

}  // namespace outbox::ingest
