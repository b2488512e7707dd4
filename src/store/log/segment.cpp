#include "store/log/segment.hpp"

namespace outbox::store {

void Segment::index_new_messages() {
  for (std::size_t i = topic_bits_.size(); i < messages.envelopes.size(); ++i) {
    const Envelope& envelope = messages.envelopes[i];
    topic_bits_.push_back(topic_bit(envelope.topic));
    attribute_bytes_ += envelope.content_type.size();
    for (const auto& attribute : envelope.attributes)
      attribute_bytes_ += attribute.name.size() + attribute.value.size();
  }
  for (std::size_t i = keys_.size(); i < messages.size(); ++i) {
    keys_.push_back(key_of(messages.envelope(i).topic, messages.ordering_key(i)));
  }
}

std::size_t Segment::memory_bytes() const {
  return sizeof(Segment) + messages.bytes.capacity() + 2 * attribute_bytes_ +
         messages.records.capacity() * (sizeof(Record) + sizeof(Key)) +
         messages.envelopes.capacity() * sizeof(Envelope);
}

}  // namespace outbox::store
