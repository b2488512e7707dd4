#include "ingest/parse.hpp"

#include "core/attributes.hpp"
#include "core/json/validate.hpp"
#include "core/text.hpp"
#include "ingest/cloudevents.hpp"
#include "ingest/content_encoding.hpp"
#include "ingest/json_check.hpp"
#include "ingest/keys.hpp"

namespace outbox::ingest {
namespace {

// Finds the payloads in a body. But for structured events, the body itself becomes the messages' bytes. Those may
// move as keys are added, so places in them are kept as offsets.
class BodyParser {
 public:
  BodyParser(http::Request& request, const Directives& directives, Builder& builder, Messages& messages)
      : request_(request), directives_(directives), builder_(builder), messages_(messages) {}

  void run() {
    if (directives_.kind == BodyKind::cloudevent || directives_.kind == BodyKind::cloudevent_batch) return add_events();
    body_size_ = request_.body.size();
    messages_.bytes = std::move(request_.body);
    if (directives_.kind == BodyKind::json_lines) return add_lines();
    if (directives_.kind == BodyKind::json_elements) return add_elements();
    add_whole();
  }

 private:
  std::string_view body() const { return std::string_view(messages_.bytes).substr(0, body_size_); }
  Extent extent_of(std::string_view part) const {
    return {static_cast<std::uint32_t>(part.data() - messages_.bytes.data()), static_cast<std::uint32_t>(part.size())};
  }

  void add_whole() {
    Particulars particulars = directives_.has_event_headers ? read_event_headers(request_, directives_) : Particulars{};
    particulars.content_type = directives_.content_type;
    particulars.is_json = directives_.kind == BodyKind::json && body_size_ > 0;
    const auto payload = particulars.is_json ? without_byte_order_mark(body()) : body();
    // An event says something even without data, and SDKs send a string's characters under the default content type.
    if (directives_.has_event_headers) {
      particulars.is_json = particulars.is_json && !json::validate(payload);
    } else if (particulars.is_json) {
      check_json(payload);
      check_not_empty(payload);
    }
    const Extent extent = extent_of(particulars.is_json ? payload : body());
    builder_.describe(std::move(particulars));
    builder_.add(extent);
  }

  void add_lines() {
    builder_.describe({.content_type = "application/json", .is_json = true});
    messages_.records.reserve(std::min(body_size_ / 128 + 1, messages_per_request_max));
    for (std::size_t start = 0, number = 1; start < body_size_; ++number) {
      auto rest = body().substr(start);
      auto line = take_until(rest, '\n');
      start += line.size() + 1;
      line = without_byte_order_mark(line);
      while (line.ends_with('\r')) line.remove_suffix(1);
      if (trim(line).empty()) continue;
      at_place(&Refusal::line, number, [&] {
        check_json_line(line);
        check_not_empty(line);
        builder_.add(extent_of(line));
      });
    }
  }

  void add_elements() {
    const auto text = without_byte_order_mark(body());
    check_json(text, json::is_array(trim(text)) ? 1 : 0, true);
    check_not_empty(text);
    std::vector<Extent> elements;
    if (!json::is_array(trim(text))) {
      elements.push_back(extent_of(text));
    } else {
      // One past the limit is enough for the builder to refuse.
      for (json::Children each(trim(text)); elements.size() <= messages_per_request_max && each.next();) {
        elements.push_back(extent_of(each.value));
      }
    }
    builder_.describe({.content_type = "application/json", .is_json = true});
    for (std::size_t index = 0; index < elements.size(); ++index) {
      at_place(&Refusal::index, index, [&] {
        check_not_empty(messages_.text(elements[index]));
        builder_.add(elements[index]);
      });
    }
  }

  void add_events() {
    const bool is_batch = directives_.kind == BodyKind::cloudevent_batch;
    const auto text = without_byte_order_mark(request_.body);
    check_json(text, is_batch ? 2 : 1, is_batch);
    check_not_empty(text);
    if (!is_batch) return add_event(trim(text));
    if (!json::is_array(trim(text))) throw Refusal(Code::invalid_event, "a batch of CloudEvents must be a JSON array");
    std::size_t index = 0;
    for (json::Children each(trim(text)); each.next();)
      at_place(&Refusal::index, index++, [&] { add_event(each.value); });
  }

  void add_event(std::string_view event) {
    auto [particulars, payload] = read_event(event, directives_, messages_);
    builder_.describe(std::move(particulars));
    // Each event has an envelope of its own, with a copy of what the headers gave.
    std::size_t held = sizeof(Envelope) + event.size() + directives_.ordering_key.size();
    for (const auto& attribute : messages_.envelopes.back().attributes) {
      if (!is_of_event(attribute)) held += sizeof attribute + attribute.name.size() + attribute.value.size();
    }
    request_.hold_body_bytes(request_.body_bytes_held() + held);
    builder_.add(payload);
  }

  http::Request& request_;
  const Directives& directives_;
  Builder& builder_;
  Messages& messages_;
  std::size_t body_size_ = 0;
};

// Of the payloads and not of the body, so that line endings and compression make no difference.
std::uint64_t fingerprint(const Messages& messages, std::uint64_t seed) {
  for (std::size_t i = 0; i < messages.size(); ++i) seed = hash64(messages.payload(i), seed);
  return seed;
}

}  // namespace

store::Append parse(http::Request& request, const Directives& directives, const Options& options,
                    std::uint64_t store_seed) {
  decompress_body(request, options.max_request_size);
  json::reserve_padding(request.body);
  store::Append append;
  if (!request.body.empty() || directives.has_event_headers) {
    Builder builder(options, store_seed, request, directives, append);
    BodyParser(request, directives, builder, append.messages).run();
  }
  if (append.messages.empty()) throw Refusal(Code::empty_payload, "the body is empty");

  if (!directives.idempotency_key.empty()) {
    const auto seed = key_seed(store_seed, append.messages.envelope(0).topic, KeyOrigin::idempotency_header);
    append.request_key = {hash128(directives.idempotency_key, seed), fingerprint(append.messages, seed)};
  }
  return append;
}

}  // namespace outbox::ingest
