#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace outbox::json {

inline constexpr std::size_t depth_max = 1024;

// How many readable bytes must follow a text given to `validate`.
inline constexpr std::size_t padding = 64;
inline void reserve_padding(std::string& buffer) {
  if (buffer.capacity() < buffer.size() + padding) buffer.reserve(buffer.size() + padding);
}

struct Flaw {
  std::size_t offset;
  std::string_view what;
};

// Accepts exactly RFC 8259's grammar in UTF-8, nested up to `depth_max` below `wrapping` levels of envelope.
std::optional<Flaw> validate(std::string_view padded_text, std::size_t wrapping = 0);

// The same verdict from our own scanner: slower, but needs no padding and constant memory.
std::optional<Flaw> scan(std::string_view text, std::size_t wrapping = 0);

}  // namespace outbox::json
