#include "deliver/sinks/pubsub/encoder.hpp"

#include <map>

#include "core/json/writer.hpp"
#include "deliver/sinks/pubsub/options.hpp"
#include "deliver/sinks/topic_setting.hpp"

namespace outbox::deliver::pubsub {
namespace {

constexpr std::size_t request_messages_max = 1000;
constexpr std::size_t request_size_max = 10'000'000;
constexpr std::size_t attributes_max = 100;
constexpr std::size_t attribute_name_size_max = 256;
constexpr std::size_t attribute_value_size_max = 1024;
constexpr std::size_t ordering_key_size_max = 1024;

// A message's punctuation, member names, id and sequence number, and the request's own brackets.
constexpr std::size_t framing_size_max = 160;

using Attributes = std::map<std::string, std::string_view>;

// CloudEvents attributes are named as in Google's binding. A producer's own give way to any name that is taken.
Attributes attributes_of(const Envelope& envelope) {
  Attributes attributes{{"outbox_topic", envelope.topic}};
  if (!envelope.content_type.empty()) attributes["content-type"] = envelope.content_type;
  for (const Attribute& attribute : envelope.attributes) {
    if (!is_of_event(attribute)) continue;
    attributes["ce-specversion"] = "1.0";
    attributes["ce-" + attribute.name] = attribute.value;
  }
  for (const Attribute& attribute : envelope.attributes) {
    if (is_of_event(attribute)) continue;
    std::string name = attribute.name;
    while (name.empty() || name.starts_with("outbox_") || starts_with_ignoring_case(name, "goog") ||
           attributes.contains(name)) {
      name.insert(0, "meta-");
    }
    attributes[name] = attribute.value;
  }
  return attributes;
}

std::optional<std::string> attribute_objection(std::string_view name, std::string_view value) {
  if (name.size() > attribute_name_size_max) {
    return fmt::format("Pub/Sub takes attribute names of up to {} bytes, and one has {}", attribute_name_size_max,
                       name.size());
  }
  if (value.size() > attribute_value_size_max) {
    return fmt::format("Pub/Sub takes attribute values of up to {} bytes, and that of {} has {}",
                       attribute_value_size_max, printable(name), value.size());
  }
  if (!is_utf8(value)) return fmt::format("Pub/Sub takes only UTF-8 attributes, and {} is not", printable(name));
  return std::nullopt;
}

std::size_t encoded_size_max(const Parcel& parcel, std::string_view attributes) {
  constexpr std::size_t longest_escape = 6;
  constexpr std::size_t replay_size_max = 40;
  return framing_size_max + (parcel.ticket.replay != 0 ? replay_size_max : 0) + attributes.size() +
         (parcel.payload.size() + 2) / 3 * 4 + longest_escape * parcel.ordering_key.size();
}

}  // namespace

bool makes_valid_topic(const std::string& setting, std::string_view message_topic) {
  const auto name = fill_in_topic(setting, message_topic);
  const auto is_letter = [](char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || std::ranges::count(std::string_view("0123456789-_.~+%"), c) != 0;
  };
  return name.size() >= 3 && name.size() <= 255 && is_letter(name[0]) && !name.starts_with("goog") &&
         std::ranges::all_of(name, is_allowed);
}

const Encoder::Common& Encoder::common_to(const Envelope& envelope) {
  if (last_envelope_ == envelope) return last_common_;
  last_envelope_ = envelope;
  Common& common = last_common_ = {fill_in_topic(topic_setting_, envelope.topic)};
  if (!makes_valid_topic(topic_setting_, envelope.topic)) {
    common.objection = fmt::format("'{}' cannot be a Pub/Sub topic, whose name {}", common.topic, topic_rule);
  }
  json::Writer json(common.attributes);
  json.begin_object();
  for (const auto& [name, value] : attributes_of(envelope)) {
    if (!common.objection) common.objection = attribute_objection(name, value);
    json.member(name, value);
    ++common.attribute_count;
  }
  return common;
}

std::optional<std::string> Encoder::objection(const Parcel& parcel) {
  const Common& common = common_to(parcel.envelope);
  if (common.objection) return common.objection;
  const std::size_t own = 1 + (parcel.record.sequence != 0 ? 1 : 0) + (parcel.ticket.replay != 0 ? 1 : 0);
  if (const auto count = common.attribute_count + own; count > attributes_max) {
    return fmt::format("Pub/Sub takes up to {} attributes, and with the agent's own this message has {}",
                       attributes_max, count);
  }
  if (parcel.ordering_key.size() > ordering_key_size_max || !is_utf8(parcel.ordering_key)) {
    return fmt::format("Pub/Sub takes only ordering keys that are UTF-8 of up to {} bytes", ordering_key_size_max);
  }
  if (const auto size = encoded_size_max(parcel, common.attributes); size > request_size_max) {
    return fmt::format("Pub/Sub takes requests of up to {} bytes, and in base64 this message needs {}",
                       request_size_max, size);
  }
  return std::nullopt;
}

std::vector<Lane> Encoder::plan(std::span<const Parcel> parcels) {
  std::vector<Lane> lanes;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> open_lanes;  // by message topic and key
  const bool has_many_topics = !names_one_topic(topic_setting_);
  for (std::uint32_t place = 0; place < parcels.size(); ++place) {
    const Parcel& parcel = parcels[place];
    const Common& common = common_to(parcel.envelope);
    const auto size = encoded_size_max(parcel, common.attributes);
    const std::string_view topic = has_many_topics ? parcel.envelope.topic : std::string_view();
    std::size_t& lane = open_lanes.try_emplace({topic, parcel.ordering_key}, lanes.size()).first->second;
    const auto is_full = [&](const Request& request) {
      return request.places.size() == request_messages_max || request.size + size > request_size_max;
    };
    if (lane == lanes.size() || is_full(lanes[lane].requests.back())) {
      // Without a key, the next request need not wait for this one.
      if (parcel.ordering_key.empty()) lane = lanes.size();
      if (lane == lanes.size()) lanes.push_back({common.topic});
      lanes[lane].requests.emplace_back();
    }
    Request& request = lanes[lane].requests.back();
    request.places.push_back(place);
    request.size += size;
  }
  return lanes;
}

std::string Encoder::encode(std::span<const Parcel> parcels, const Request& request) {
  std::string ending = "\"}";
  if (const auto key = parcels[request.places.front()].ordering_key; !key.empty()) {
    json::Writer(ending += ',').member("orderingKey", key);
  }
  ending += "},";

  std::string body;
  body.reserve(request.size);
  body += R"({"messages":[)";
  for (const auto place : request.places) {
    const Parcel& parcel = parcels[place];
    append_base64(body += R"({"data":")", parcel.payload);
    (body += R"(","attributes":)") += common_to(parcel.envelope).attributes;
    parcel.ticket.id.append_to(body += R"(,"outbox_id":")");
    if (parcel.record.sequence != 0) (body += R"(","outbox_sequence":")") += std::to_string(parcel.record.sequence);
    if (parcel.ticket.replay != 0) (body += R"(","outbox_replay":")") += std::to_string(parcel.ticket.replay);
    body += ending;
  }
  body.back() = ']';
  body += '}';
  return body;
}

}  // namespace outbox::deliver::pubsub
