#include "store/log/segment.hpp"

namespace outbox::store {

void Segment::index_new_messages() {
  for (std::size_t i = envelope_facts_.size(); i < messages.envelopes.size(); ++i) {
    const Envelope& envelope = messages.envelopes[i];
    std::size_t bytes = 0;
    for (const auto& attribute : envelope.attributes) bytes += attribute.name.size() + attribute.value.size();
    envelope_facts_.push_back({topic_bit(envelope.topic), bytes});
    attribute_bytes_ += bytes + envelope.content_type.size();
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
