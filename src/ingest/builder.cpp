#include "ingest/builder.hpp"

#include <fmt/core.h>

#include "core/attributes.hpp"
#include "core/json/validate.hpp"
#include "core/refusal.hpp"
#include "core/text.hpp"
#include "ingest/keys.hpp"

namespace outbox::ingest {

void Builder::describe(Particulars particulars) {
  Envelope envelope{.topic = !directives_.topic.empty()   ? directives_.topic
                             : !particulars.topic.empty() ? std::move(particulars.topic)
                                                          : std::string(default_topic),
                    .content_type = std::move(particulars.content_type),
                    .is_json = particulars.is_json,
                    .max_attempts = directives_.max_attempts,
                    .max_age = directives_.max_age,
                    .attributes = std::move(particulars.attributes)};
  envelope.attributes.insert(envelope.attributes.end(), directives_.attributes.begin(), directives_.attributes.end());
  topic_ = &options_.topic(envelope.topic);
  if (topic_->verify && !directives_.is_authenticated) {
    throw Refusal(Code::unauthorized,
                  fmt::format("the topic {0} takes signed webhooks; post them to /ingest/{0}", envelope.topic));
  }
  keep_headers(envelope, particulars.is_relayed);
  is_json_ = envelope.is_json;

  given_ordering_key_ =
      store_key(particulars.ordering_key.empty() ? directives_.ordering_key : particulars.ordering_key);
  const bool is_ordered = given_ordering_key_.size > 0 || topic_->ordering_key;
  const auto priority = particulars.priority ? particulars.priority : directives_.priority;
  if (is_ordered && priority && !particulars.is_relayed) {
    throw Refusal(Code::priority_with_ordering_key,
                  "a message with an ordering key takes its topic's priority, and may not set its own");
  }
  envelope.priority = priority.value_or(topic_->priority);
  envelope.numbered = is_ordered && topic_->number_sequences;

  identity_.reset();
  const auto seed = particulars.replay.empty() ? store_seed_ : hash64(particulars.replay, store_seed_);
  if (!topic_->dedupe_key.empty()) {
    dedupe_seed_ = key_seed(seed, envelope.topic, KeyOrigin::topic_setting);
  } else if (!particulars.identity.empty()) {
    identity_ = hash128(particulars.identity, key_seed(seed, envelope.topic, KeyOrigin::event_identity));
  }
  envelope_ = static_cast<std::uint32_t>(out_.messages.envelopes.size());
  out_.messages.envelopes.push_back(std::move(envelope));
}

void Builder::keep_headers(Envelope& envelope, bool is_relayed) const {
  auto& attributes = envelope.attributes;
  for (const std::string& name : topic_->keep_headers) {
    std::optional<std::string> kept;
    if (is_relayed) {
      // The request's own headers are the other agent's. Those that it kept come as extensions.
      const auto carried = std::ranges::find(attributes, letters_and_digits(name), &Attribute::name);
      if (carried != attributes.end()) kept = carried->value;
    } else {
      request_.for_each_header([&](std::string_view given, std::string_view value) {
        if (given == name) kept = kept ? fmt::format("{}, {}", *kept, value) : std::string(value);
      });
    }
    if (kept) attributes.push_back({Attribute::Kind::header, name, std::move(*kept)});
  }
}

void Builder::add(Extent payload) {
  Messages& messages = out_.messages;
  if (messages.size() == messages_per_request_max)
    throw Refusal(Code::too_large, "a request may hold 100,000 messages at most");
  if (payload.size > options_.max_message_size) {
    throw Refusal(Code::too_large, "the message is larger than the limit of " + format_size(options_.max_message_size));
  }
  Record record{.payload = payload, .ordering_key = given_ordering_key_, .envelope = envelope_};
  std::optional<Hash128> dedupe = identity_;

  const bool reads_ordering_key = given_ordering_key_.size == 0 && topic_->ordering_key;
  if (reads_ordering_key || !topic_->dedupe_key.empty()) {
    // JSON that was sent under another content type still has its fields.
    const auto text = messages.text(payload);
    const auto unmarked = without_byte_order_mark(text);
    const bool has_fields = is_json_ || !json::scan(unmarked);
    const KeyInput input{request_, has_fields ? unmarked : text, has_fields, messages.size()};
    if (!topic_->dedupe_key.empty()) dedupe = dedupe_key(topic_->dedupe_key, input, dedupe_seed_);
    if (reads_ordering_key) record.ordering_key = store_key(ordering_key(*topic_->ordering_key, input, scratch_));
  }
  if (dedupe) {
    out_.dedupe_keys.resize(messages.size());
    out_.dedupe_keys.push_back(dedupe);
  }
  messages.records.push_back(record);
}

Extent Builder::store_key(std::string_view key) {
  if (key.size() > key_size_max) throw Refusal(Code::too_large, "the ordering key is longer than 1,024 bytes");
  const std::string& bytes = out_.messages.bytes;
  const std::less_equal<> not_after;
  if (not_after(bytes.data(), key.data()) && not_after(key.data() + key.size(), bytes.data() + bytes.size())) {
    return {static_cast<std::uint32_t>(key.data() - bytes.data()), static_cast<std::uint32_t>(key.size())};
  }
  const Extent stored = out_.messages.add_bytes(key);
  json::reserve_padding(out_.messages.bytes);
  return stored;
}

}  // namespace outbox::ingest
