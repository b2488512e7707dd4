#include "core/messages.hpp"

namespace outbox {

std::uint32_t Messages::add_envelope(const Envelope& envelope) {
  constexpr std::size_t recent = 8;
  for (std::size_t i = envelopes.size(); i > 0 && i + recent > envelopes.size(); --i) {
    if (envelopes[i - 1] == envelope) return static_cast<std::uint32_t>(i - 1);
  }
  envelopes.push_back(envelope);
  return static_cast<std::uint32_t>(envelopes.size() - 1);
}

Record& MessageCopier::copy(const Messages& from, std::size_t i, Messages& to) {
  const Envelope& envelope = from.envelope(i);
  if (&envelope != last_envelope_ || to.empty()) {
    last_envelope_ = &envelope;
    last_number_ = to.add_envelope(envelope);
  }
  Record& record = to.records.emplace_back(from.records[i]);
  record.envelope = last_number_;
  record.ordering_key = to.add_bytes(from.ordering_key(i));
  record.payload = to.add_bytes(from.payload(i));
  return record;
}

}  // namespace outbox
