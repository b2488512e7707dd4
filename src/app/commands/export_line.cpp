#include "app/commands/export_line.hpp"

#include "core/json/validate.hpp"
#include "core/json/view.hpp"
#include "core/json/writer.hpp"
#include "deliver/formats.hpp"
#include "http/percent.hpp"

namespace outbox::app {
namespace {

constexpr std::string_view marker = "outboxd_export";

bool needs_escape(char c) { return c == '%' || static_cast<unsigned char>(c) >= 0x80; }
bool is_unfit_for_header(char c) { return is_control(c) && c != '\t'; }

// Writes the headers, and takes what they carry out of the message.
void write_headers(json::Writer& json, Messages& message) {
  const auto write = [&](std::string_view name, std::string_view value) {
    json.member(name, http::percent_encode(value, needs_escape));
  };
  Envelope& envelope = message.envelopes.front();
  json.key("headers").begin_object();
  std::erase_if(envelope.attributes, [&](const Attribute& attribute) {
    if (attribute.kind == Attribute::Kind::meta) write("outbox-meta-" + attribute.name, attribute.value);
    return attribute.kind == Attribute::Kind::meta;
  });
  if (envelope.max_attempts != 0) write("outbox-max-attempts", std::to_string(envelope.max_attempts));
  if (envelope.max_age != Duration::zero()) {
    write("outbox-max-age",
          fmt::format("{}ms", std::chrono::ceil<std::chrono::milliseconds>(envelope.max_age).count()));
  }
  if (const auto key = message.ordering_key(0); !is_utf8(key) && std::ranges::none_of(key, is_unfit_for_header)) {
    write("outbox-ordering-key", key);
    message.records.front().ordering_key = {};
  }
  json.end_object();
}

void write_names(json::Writer& json, std::string_view key, const std::vector<std::string_view>& names) {
  json.key(key).begin_array();
  for (const auto name : names) json.value(name);
  json.end_array();
}

std::vector<std::string> read_headers(std::string_view object) {
  if (!json::is_object(object)) throw std::invalid_argument("its headers are not a JSON object");
  std::vector<std::string> headers;
  std::string scratch;
  for (json::Children each(object); each.next();) {
    const auto name = to_lower(json::unquote(each.name, scratch));
    const auto value = http::percent_decode(json::text_of(each.value, scratch));
    if (!name.starts_with("outbox-") || name.find_first_of(": \t") != std::string::npos ||
        std::ranges::any_of(name, is_control) || std::ranges::any_of(value, is_unfit_for_header)) {
      throw std::invalid_argument(fmt::format("'{}' cannot be sent as a header", printable(name, 60)));
    }
    // The second form is libcurl's for a header with no value.
    headers.push_back(value.empty() ? name + ';' : fmt::format("{}: {}", name, value));
  }
  return headers;
}

}  // namespace

bool append_export_line(std::string& out, const store::Undelivered& message) {
  Batch alone{.tickets = {{message.segment.message_id(message.index)}}};
  MessageCopier().copy(message.segment.messages, message.index, alone.messages);
  json::Writer json(out);
  json.begin_object().member(marker, 1).member("id", alone.tickets.front().id);
  write_names(json, "waiting_for", message.waiting_for);
  write_names(json, "dead_for", message.dead_for);
  write_headers(json, alone.messages);
  // A producer may have used an event's id again after the dedupe window. A replay's key has our own id in it.
  if (std::ranges::any_of(alone.messages.envelope(0).attributes, is_of_event)) alone.tickets.front().replay = 1;
  const deliver::Parcel parcel(alone, 0);
  json.key("event").raw(trim(deliver::encode_lines(deliver::Format::cloudevents, {&parcel, 1}))).end_object();
  out += '\n';
  return !deliver::format_objection(deliver::Format::cloudevents, parcel);
}

std::optional<ExportLine> ExportLine::parse(std::string_view line) {
  line = trim(without_byte_order_mark(line));
  constexpr std::size_t levels_around_payload = 2;
  if (!json::is_object(line) || json::scan(line, levels_around_payload)) return std::nullopt;
  const auto version = json::child(line, marker);
  if (!version) return std::nullopt;
  if (*version != "1") {
    throw std::invalid_argument(fmt::format("{} is {}, and not 1: the line was changed, or is from a newer outboxd",
                                            marker, printable(*version, 20)));
  }
  const auto event = json::child(line, "event");
  if (!event) throw std::invalid_argument("it has no event");
  return ExportLine{*event, read_headers(json::child(line, "headers").value_or("{}"))};
}

}  // namespace outbox::app
