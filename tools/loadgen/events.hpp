#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace loadgen {

enum class PayloadKind {
  json,    ///< A pump reading. Smaller ones leave fields out; larger ones add a `note` of random words.
  random,  ///< The trace, then incompressible bytes.
};

struct EventShape {
  static constexpr std::size_t size_min = 44;  // A JSON object that holds only the trace.

  std::size_t size = 240;
  PayloadKind kind = PayloadKind::json;
};

/// Makes distinct events of one exact size.
///
/// An event is a pure function of the seed and its number, and its trace encodes that number. Whoever receives one
/// can therefore make it again and compare, and nobody has to remember a payload.
class EventSource {
 public:
  explicit EventSource(std::uint64_t seed, EventShape shape = {});

  /// Appends the next event, counting from 0, with no separator.
  void append(std::string& out) { append(next_number_++, out); }
  void append(std::uint64_t number, std::string& out) const;

  /// Appends the 32 hexadecimal digits that identify an event.
  void append_trace(std::uint64_t number, std::string& out) const;

  /// The number in the payload's trace, if this seed made that trace. The other bytes are not checked.
  std::optional<std::uint64_t> identify(std::string_view payload) const;

  const EventShape& shape() const { return shape_; }

 private:
  /// Two bytes of an event, drawn from the two-byte entries of `choices`.
  struct Slot {
    std::size_t offset;
    std::string_view choices;
  };

  /// The text that events share, and where they differ.
  struct Layout {
    std::string text;
    std::vector<Slot> slots;
    std::size_t trace_offset = 0;
    std::size_t filler_offset = 0;
    std::size_t filler_size = 0;
  };

  static Layout lay_out(EventShape shape, bool pump_ok);
  void write_trace(std::uint64_t number, char* out) const;

  EventShape shape_;
  std::uint64_t number_key_;
  std::uint64_t check_key_;
  Layout healthy_;
  Layout faulty_;
  std::uint64_t next_number_ = 0;
};

}  // namespace loadgen
