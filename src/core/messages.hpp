#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/clock.hpp"
#include "core/message_id.hpp"

namespace outbox {

using Priority = std::uint8_t;  // lower goes first
inline constexpr Priority default_priority = 100;

using SinkId = std::uint32_t;

struct Attribute {
  // Stored by number.
  enum class Kind : std::uint8_t {
    meta = 0,           // from an Outbox-Meta-NAME header
    event_text = 1,     // a CloudEvents attribute
    event_literal = 2,  // one whose value is a JSON number or boolean
    header = 3,         // a request header that the topic keeps
  };
  bool operator==(const Attribute&) const = default;

  Kind kind;
  std::string name;
  std::string value;
};

// What the messages of one request usually share.
struct Envelope {
  bool operator==(const Envelope&) const = default;

  std::string topic;
  std::string content_type;
  Priority priority = default_priority;
  bool is_json = false;            // validated on the way in
  bool numbered = false;           // gets a sequence number within its ordering key
  std::uint32_t max_attempts = 0;  // 0 leaves the limit to each sink
  Duration max_age{};              // likewise
  std::vector<Attribute> attributes;
  std::vector<SinkId> sinks;  // filled in by the store
};

struct Extent {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

struct Record {
  Extent payload;
  Extent ordering_key;  // empty for an unordered message
  std::uint32_t envelope = 0;
  std::uint64_t sequence = 0;  // 0 if not numbered
  Instant received;
  WallTime received_wall;
};

// Messages in three allocations, however many they are. A request, a stored segment and a claim all have this form.
struct Messages {
  std::size_t size() const { return records.size(); }
  bool empty() const { return records.empty(); }

  std::string_view text(Extent extent) const { return {bytes.data() + extent.offset, extent.size}; }
  std::string_view payload(std::size_t i) const { return text(records[i].payload); }
  std::string_view ordering_key(std::size_t i) const { return text(records[i].ordering_key); }
  const Envelope& envelope(std::size_t i) const { return envelopes[records[i].envelope]; }

  Extent add_bytes(std::string_view more) {
    const Extent extent{static_cast<std::uint32_t>(bytes.size()), static_cast<std::uint32_t>(more.size())};
    if (!more.empty()) bytes += more;
    return extent;
  }
  // Returns the envelope's number, reusing a recent one that is equal.
  std::uint32_t add_envelope(const Envelope& envelope);

  std::string bytes;
  std::vector<Envelope> envelopes;
  std::vector<Record> records;
};

// Copies messages from one list to another, comparing envelopes only when they change.
class MessageCopier {
 public:
  // The copy's key and payload lie back to back at the end of `to.bytes`.
  Record& copy(const Messages& from, std::size_t i, Messages& to);

 private:
  const Envelope* last_envelope_ = nullptr;
  std::uint32_t last_number_ = 0;
};

// What a sink gets to know of a message beside its content.
struct Ticket {
  MessageId id;
  std::uint32_t attempt = 1;
  std::uint64_t replay = 0;  // differs for each replay by an operator, and is 0 otherwise
};

// Messages that a sink holds until it settles them.
struct Batch {
  std::uint64_t lease_token = 0;
  WallTime lease_until;  // for leases that expire
  Messages messages;
  std::vector<Ticket> tickets;  // one for each message
};

}  // namespace outbox
