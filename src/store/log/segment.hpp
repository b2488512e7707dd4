#pragma once

#include <vector>

#include "core/hash.hpp"
#include "core/messages.hpp"
#include "core/units.hpp"

namespace outbox::store {

using SegmentId = std::uint64_t;
inline constexpr SegmentId no_segment = INT64_MAX / 2048;  // after every other, and still with positions

inline constexpr std::size_t segment_messages_max = 1024;
inline constexpr std::size_t segment_bytes_max = 256 * KiB;  // unless it holds one message

constexpr SegmentId segment_of(Position position) { return position / segment_messages_max; }
constexpr std::size_t index_of(Position position) { return position % segment_messages_max; }
constexpr Position position_in(SegmentId segment, std::size_t index = 0) {
  return segment * segment_messages_max + index;
}

// One of 64 bits, so that a search for a topic can pass over most rows without reading their segments.
inline std::uint64_t topic_bit(std::string_view topic) { return 1ULL << (hash64(topic) % 64); }

// Stands for a topic and an ordering key; 0 for no key. A collision would only make two keys take turns.
using Key = std::uint64_t;
inline Key key_of(std::string_view topic, std::string_view ordering_key) {
  return ordering_key.empty() ? 0 : hash64(ordering_key, hash64(topic)) | 1;
}

// What scheduling needs to know of a message.
struct Facts {
  Position position = 0;
  std::uint32_t size = 0;
  std::uint32_t max_attempts = 0;
  Duration max_age{};
  Key key = 0;
  std::uint64_t topic_bit = 0;
  Instant received;
};

// Consecutive messages of the log: the unit of compression, caching and removal.
class Segment {
 public:
  Segment(SegmentId segment_id, std::uint64_t start_nonce) : id(segment_id), nonce(start_nonce) {}

  // Call after adding to `messages`.
  void index_new_messages();

  Facts facts(std::size_t index) const {
    if (!holds(index)) return {.position = position_in(id, index)};
    const Record& record = messages.records[index];
    const Envelope& envelope = messages.envelopes[record.envelope];
    return {position_in(id, index), record.payload.size, envelope.max_attempts,
            envelope.max_age,       keys_[index],        envelope_facts_[record.envelope].topic_bit,
            record.received};
  }
  // A segment keeps a place, with an empty topic, for each message that repacking or damage has taken.
  bool holds(std::size_t index) const { return index < messages.size() && !messages.envelope(index).topic.empty(); }
  Key key(std::size_t index) const { return keys_[index]; }
  // What a copy of the message takes: its payload, key and attributes.
  std::size_t weight(std::size_t index) const {
    const Record& record = messages.records[index];
    return record.payload.size + record.ordering_key.size + envelope_facts_[record.envelope].attribute_bytes;
  }
  MessageId message_id(std::size_t index) const { return {nonce, position_in(id, index)}; }

  // Payloads, keys and attributes.
  std::size_t content_bytes() const { return messages.bytes.size() + attribute_bytes_; }
  std::size_t memory_bytes() const;

  SegmentId id;
  std::uint64_t nonce;
  bool corrupt = false;               // then `messages` is empty
  bool has_unknown_encoding = false;  // and so is corrupt only to this release
  Messages messages;

 private:
  struct EnvelopeFacts {
    std::uint64_t topic_bit;
    std::size_t attribute_bytes;
  };

  std::vector<Key> keys_;
  std::vector<EnvelopeFacts> envelope_facts_;
  std::size_t attribute_bytes_ = 0;
};

}  // namespace outbox::store
