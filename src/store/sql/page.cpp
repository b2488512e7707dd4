#include "store/sql/page.hpp"

#include <bit>
#include <cstring>

#include "core/hash.hpp"

namespace outbox::store {
namespace {

static_assert(std::endian::native == std::endian::little, "checksums are stored as they lie in memory");

constexpr std::uint64_t odd_mixer = 0x9E3779B97F4A7C15;
constexpr std::uint64_t unmixer = 0xF1DE83E19937733D;
static_assert(odd_mixer * unmixer == 1);

std::uint64_t checksum_of(const char* page, PageNumber number) {
  const std::string_view bytes(page, usable_page_bytes);
  const auto hash = bytes.starts_with(file_header::magic)
                        ? hash64(bytes.substr(file_header::closed + file_header::closed_mark.size()),
                                 hash64(bytes.substr(0, file_header::closed)))
                        : hash64(bytes);
  return hash ^ (number * odd_mixer);
}

constexpr std::size_t map_entry_bytes = 5;

}  // namespace

void stamp_page(char* page, PageNumber number) {
  const auto checksum = checksum_of(page, number);
  std::memcpy(page + usable_page_bytes, &checksum, checksum_bytes);
}

bool is_page_intact(const char* page, PageNumber number) { return stamped_number(page) == number; }

std::optional<PageNumber> stamped_number(const char* page) {
  std::uint64_t stored = 0;
  std::memcpy(&stored, page + usable_page_bytes, checksum_bytes);
  const std::uint64_t number = (stored ^ checksum_of(page, 0)) * unmixer;
  return number <= UINT32_MAX ? std::optional<PageNumber>(number) : std::nullopt;
}

PageNumber pointer_map::page_for(PageNumber number) {
  constexpr PageNumber period = usable_page_bytes / map_entry_bytes + 1;
  const PageNumber map = (number - 2) / period * period + 2;
  return map == lock_page ? map + 1 : map;
}

pointer_map::Entry pointer_map::entry(const RawPage& map, PageNumber number) {
  if (number <= page_for(number)) return {};
  const char* bytes = &map[(number - page_for(number) - 1) * map_entry_bytes];
  return {static_cast<Use>(bytes[0]), big_endian(bytes + 1)};
}

wal::Chain wal::Chain::over(std::string_view bytes) const {
  Chain sum = *this;
  for (std::array<std::uint32_t, 2> words{}; !bytes.empty(); bytes.remove_prefix(sizeof words)) {
    std::memcpy(words.data(), bytes.data(), sizeof words);
    sum.first += words[0] + sum.second;
    sum.second += words[1] + sum.first;
  }
  return sum;
}

}  // namespace outbox::store
