#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace outbox {

// A message's place in the log. Positions grow in the order of acceptance and never repeat within a store.
using Position = std::uint64_t;

// A UUIDv8 of the position and of a nonce drawn at each start. The position makes lookup need no index; the nonce
// keeps ids apart across agents, restored backups and cloned disks.
struct MessageId {
  static constexpr std::size_t text_size = 36;

  static std::optional<MessageId> parse(std::string_view text);
  void append_to(std::string& out) const;
  std::string text() const;
  bool operator==(const MessageId&) const = default;

  std::uint64_t nonce = 0;
  Position position = 0;
};

}  // namespace outbox
