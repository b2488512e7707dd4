#include "core/message_id.hpp"

#include <array>
#include <charconv>
#include <cstring>

namespace outbox {
namespace {

// High half: 48 bits of nonce, the version, 12 of nonce. Low half: the variant, 4 bits of nonce, 58 of position.
constexpr unsigned position_bits = 58;
constexpr std::uint64_t version = 0x8000;
constexpr std::uint64_t variant = 2;

constexpr auto hex_pairs = [] {
  constexpr std::string_view digits = "0123456789abcdef";
  std::array<std::array<char, 2>, 256> pairs{};
  for (std::size_t byte = 0; byte < pairs.size(); ++byte) pairs[byte] = {digits[byte >> 4], digits[byte & 15]};
  return pairs;
}();

std::optional<std::uint64_t> parse_hex(std::initializer_list<std::string_view> groups) {
  std::uint64_t whole = 0;
  for (const auto group : groups) {
    std::uint64_t value = 0;
    if (std::from_chars(group.begin(), group.end(), value, 16).ptr != group.end()) return std::nullopt;
    whole = whole << (4 * group.size()) | value;
  }
  return whole;
}

}  // namespace

std::optional<MessageId> MessageId::parse(std::string_view text) {
  if (text.size() != text_size || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-') {
    return std::nullopt;
  }
  const auto high = parse_hex({text.substr(0, 8), text.substr(9, 4), text.substr(14, 4)});
  const auto low = parse_hex({text.substr(19, 4), text.substr(24)});
  if (!high || !low || (*high & 0xF000) != version || *low >> 62 != variant) return std::nullopt;
  return MessageId{.nonce = (*high & ~0xFFFFULL) | (*high & 0xFFF) << 4 | (*low >> position_bits & 15),
                   .position = *low & ((1ULL << position_bits) - 1)};
}

void MessageId::append_to(std::string& out) const {
  const std::uint64_t high = (nonce & ~0xFFFFULL) | version | (nonce >> 4 & 0xFFF);
  const std::uint64_t low = variant << 62 | (nonce & 15) << position_bits | position;
  constexpr std::array<std::uint8_t, 16> places{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34};
  out.append(text_size, '-');
  char* const text = &out[out.size() - text_size];
#pragma GCC unroll 8
  for (std::size_t i = 0; i < 8; ++i) {
    std::memcpy(text + places[i], &hex_pairs[high >> (56 - 8 * i) & 0xFF], 2);
    std::memcpy(text + places[i + 8], &hex_pairs[low >> (56 - 8 * i) & 0xFF], 2);
  }
}

std::string MessageId::text() const {
  std::string out;
  append_to(out);
  return out;
}

}  // namespace outbox
