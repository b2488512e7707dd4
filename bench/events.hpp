#pragma once

#include "core/messages.hpp"
#include "loadgen/events.hpp"

namespace outbox::bench {

// Distinct 240-byte events on one topic, as they are after parsing.
inline Messages make_messages(loadgen::EventSource& events, std::size_t count, std::string_view ordering_key = "") {
  Messages messages;
  messages.envelopes.push_back({.topic = "readings", .content_type = "application/json", .is_json = true});
  std::string event;
  while (messages.size() < count) {
    event.clear();
    events.append(event);
    const Extent key = messages.add_bytes(ordering_key);
    messages.records.push_back({.payload = messages.add_bytes(event), .ordering_key = key});
  }
  return messages;
}

}  // namespace outbox::bench
