#include "fuzz/request.hpp"

#include "core/invariant.hpp"
#include "core/json/validate.hpp"
#include "ingest/parse.hpp"

namespace outbox::fuzz {
namespace {

void check_messages(const store::Append& append, const ingest::Options& options) {
  const Messages& messages = append.messages;
  invariant(!messages.empty(), "an accepted request holds a message");
  invariant(append.dedupe_keys.size() <= messages.size(), "no dedupe key lacks its message");
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const Record& record = messages.records[i];
    for (const Extent extent : {record.payload, record.ordering_key})
      invariant(std::size_t{extent.offset} + extent.size <= messages.bytes.size(), "extents lie within the bytes");
    invariant(record.envelope < messages.envelopes.size(), "a message has an envelope");
    invariant(record.payload.size <= options.max_message_size, "a payload is within the limit");
    invariant(record.ordering_key.size <= ingest::key_size_max, "a key is within the limit");

    const Envelope& envelope = messages.envelope(i);
    invariant(is_name(envelope.topic), "a topic is a name");
    invariant(!envelope.is_json || !json::scan(messages.payload(i)), "what is marked as JSON is JSON");
    invariant(envelope.content_type.find_first_of("\r\n") == std::string::npos, "a content type fits in a header");
    for (const Attribute& attribute : envelope.attributes) {
      invariant(!attribute.name.empty() && std::ranges::none_of(attribute.name, is_control),
                "an attribute's name fits in a header");
      invariant(attribute.kind != Attribute::Kind::event_literal || !json::scan(attribute.value), "a literal is JSON");
    }
  }
}

void check_refusal(const Refusal& refusal) {
  const std::string_view sentence = refusal.what();
  invariant(refusal.info().status / 100 == 4, "a refusal blames the request");
  invariant(!sentence.empty() && is_utf8(sentence) && std::ranges::none_of(sentence, is_control),
            "a refusal is one line of UTF-8");
}

}  // namespace

const ingest::Options& ingest_options() {
  static const ingest::Options options = [] {
    const auto source = [](std::string_view text) { return *ingest::KeySource::parse(text); };
    ingest::Options made{.max_message_size = 3 * KiB, .max_request_size = 16 * KiB};
    made.topics["keyed"] = {.dedupe_key = {source("/id")}, .ordering_key = source("/id"), .number_sequences = true};
    made.topics["content"] = {.dedupe_key = {source("content")}};
    made.topics["header"] = {.dedupe_key = {source("header:X-Key")}, .ordering_key = source("header:X-Key")};
    made.topics["header"].keep_headers = {"x-key", "x-kept"};
    return made;
  }();
  return options;
}

Outcome parse(const Request& request, const ingest::Options& options) {
  Budget budget(256 * MiB);
  http::Request received(budget);
  received.method = "POST";
  received.target = request.target;
  for (const auto& [name, value] : request.headers) received.add_header(name, value);
  received.body = request.body;
  Outcome outcome;
  try {
    const ingest::Directives directives(received);
    outcome.append = ingest::parse(received, directives, options, 1);
    check_messages(*outcome.append, options);
  } catch (const Refusal& refusal) {
    check_refusal(outcome.refusal.emplace(refusal));
  }
  return outcome;
}

bool same(const Outcome& a, const Outcome& b) {
  if (a.refusal || b.refusal) return a.refusal && b.refusal && a.refusal->code == b.refusal->code;
  const Messages &first = a.append->messages, &second = b.append->messages;
  if (first.size() != second.size() || a.append->dedupe_keys != b.append->dedupe_keys) return false;
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (first.payload(i) != second.payload(i) || first.ordering_key(i) != second.ordering_key(i) ||
        first.envelope(i) != second.envelope(i)) {
      return false;
    }
  }
  const auto &key = a.append->request_key, &other = b.append->request_key;
  return key ? other && key->key == other->key && key->fingerprint == other->fingerprint : !other;
}

}  // namespace outbox::fuzz
