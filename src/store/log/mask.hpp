#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <string_view>

#include "store/log/segment.hpp"

namespace outbox::store {

// A set of one segment's messages.
class Mask {
 public:
  static constexpr std::size_t none = segment_messages_max;

  void add(std::size_t index) { words_[index / 64] |= 1ULL << (index % 64); }
  bool has(std::size_t index) const { return (words_[index / 64] >> (index % 64) & 1) != 0; }

  // The lowest member at or after `from`, or `none`.
  std::size_t first(std::size_t from = 0) const {
    for (std::size_t word = from / 64; word < words_.size(); from = ++word * 64) {
      if (const auto bits = words_[word] >> (from % 64); bits != 0) return from + std::countr_zero(bits);
    }
    return none;
  }
  bool empty() const { return first() == none; }
  std::size_t size() const {
    std::size_t members = 0;
    for (const auto word : words_) members += word == 0 ? 0 : std::popcount(word);
    return members;
  }
  void for_each(auto visit) const {
    for (std::size_t word = 0; word < words_.size(); ++word) {
      for (auto bits = words_[word]; bits != 0; bits &= bits - 1) visit(word * 64 + std::countr_zero(bits));
    }
  }

  Mask operator|(const Mask& other) const {
    return combine(other, [](auto a, auto b) { return a | b; });
  }
  Mask operator&(const Mask& other) const {
    return combine(other, [](auto a, auto b) { return a & b; });
  }
  Mask operator-(const Mask& other) const {
    return combine(other, [](auto a, auto b) { return a & ~b; });
  }
  Mask operator^(const Mask& other) const {
    return combine(other, [](auto a, auto b) { return a ^ b; });
  }

  // Up to the byte that holds the last member.
  std::string_view bytes() const {
    const std::string_view all(reinterpret_cast<const char*>(words_.data()), sizeof words_);
    return all.substr(0, all.find_last_not_of('\0') + 1);
  }
  static Mask from_bytes(std::string_view bytes, std::size_t offset = 0) {
    Mask mask;
    bytes.copy(reinterpret_cast<char*>(mask.words_.data()) + offset, sizeof words_ - offset);
    return mask;
  }

  // A work row's form starts at the byte that holds the first member.
  std::string_view stored() const { return bytes().substr(first() / 8); }
  static Mask from_stored(std::size_t first_member, std::string_view bytes) {
    Mask mask = from_bytes(bytes, first_member / 8);
    mask.add(first_member);
    return mask;
  }

 private:
  static_assert(std::endian::native == std::endian::little, "masks are stored as they lie in memory");

  Mask combine(const Mask& other, auto operation) const {
    Mask result;
    for (std::size_t i = 0; i < words_.size(); ++i) result.words_[i] = operation(words_[i], other.words_[i]);
    return result;
  }

  std::array<std::uint64_t, segment_messages_max / 64> words_{};
};

}  // namespace outbox::store
