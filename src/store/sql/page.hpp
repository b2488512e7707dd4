#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

// As much of SQLite's file format (sqlite.org/fileformat2.html) as checksums and salvage need.
namespace outbox::store {

using PageNumber = std::uint32_t;  // from 1

inline constexpr std::size_t page_bytes = 4096;
inline constexpr std::size_t checksum_bytes = 8;
inline constexpr std::size_t usable_page_bytes = page_bytes - checksum_bytes;
// SQLite keeps its locks in this page and never writes it.
inline constexpr PageNumber lock_page = (1U << 30) / page_bytes + 1;

using RawPage = std::array<char, page_bytes>;

constexpr std::uint64_t offset_of_page(PageNumber number) { return (number - std::uint64_t{1}) * page_bytes; }

constexpr std::uint32_t big_endian(const char* bytes, std::size_t size = 4) {
  std::uint32_t value = 0;
  for (std::size_t i = 0; i < size; ++i) value = value << 8 | static_cast<std::uint8_t>(bytes[i]);
  return value;
}
constexpr void put_big_endian(char* bytes, std::uint32_t value) {
  for (int i = 3; i >= 0; --i, value >>= 8) bytes[i] = static_cast<char>(value);
}

// The checksum fills the bytes that SQLite reserves at a page's end. It covers the page's number, so that a page
// written to the wrong place fails too.
void stamp_page(char* page, PageNumber number);
bool is_page_intact(const char* page, PageNumber number);
// Which page this is, if it is intact.
std::optional<PageNumber> stamped_number(const char* page);

// Offsets in the first page.
namespace file_header {
inline constexpr std::size_t page_count = 28;
inline constexpr std::size_t user_version = 60;
inline constexpr std::size_t application_id = 68;
inline constexpr std::size_t size = 100;

// In bytes that SQLite leaves unused. A backup, or a file that was closed cleanly, says that it is whole by itself: a
// WAL with commits beside it is then another database's. The checksum leaves the mark out, so that a write of these
// bytes alone cannot tear the page.
inline constexpr std::size_t closed = 72;
inline constexpr std::string_view closed_mark = "complete", open_mark{"\0\0\0\0\0\0\0\0", 8};
inline constexpr std::string_view magic = "SQLite format 3";
}  // namespace file_header

// Pointer maps say what every other page is used for, and which page points at it.
namespace pointer_map {
enum class Use : char { root = 1, free = 2, first_overflow = 3, later_overflow = 4, branch = 5 };
struct Entry {
  Use use;
  PageNumber parent;
};
// The map that covers `number`, which must not be 1. A map covers the pages that follow it.
PageNumber page_for(PageNumber number);
Entry entry(const RawPage& map, PageNumber number);
}  // namespace pointer_map

namespace wal {
inline constexpr std::size_t header_bytes = 32;
inline constexpr std::size_t header_salt = 16;
inline constexpr std::size_t header_checksum = 24;
inline constexpr std::size_t frame_header_bytes = 24;
inline constexpr std::size_t frame_bytes = frame_header_bytes + page_bytes;

// From 0.
constexpr std::uint64_t offset_of_frame(std::uint64_t index) { return header_bytes + index * frame_bytes; }

// SQLite's own checksum, which runs on from the header through every frame.
struct Chain {
  bool operator==(const Chain&) const = default;
  static Chain stored_at(const char* bytes) { return {big_endian(bytes), big_endian(bytes + 4)}; }
  Chain over(std::string_view bytes) const;

  std::uint32_t first = 0, second = 0;
};

struct Frame {
  PageNumber page_number() const { return big_endian(header.data()); }
  bool ends_commit() const { return big_endian(&header[4]) != 0; }
  // The same in all frames written since the WAL was last reset.
  std::string_view salt() const { return {&header[8], 8}; }
  Chain stored_chain() const { return Chain::stored_at(&header[16]); }
  Chain chain_after(Chain previous) const { return previous.over({header.data(), 8}).over({page.data(), page.size()}); }
  void store_chain(Chain chain) {
    put_big_endian(&header[16], chain.first);
    put_big_endian(&header[20], chain.second);
  }

  std::array<char, frame_header_bytes> header;
  RawPage page;
};
static_assert(sizeof(Frame) == frame_bytes);
}  // namespace wal

}  // namespace outbox::store
