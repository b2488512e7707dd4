#include "store/dedupe/dedupe.hpp"

#include <bit>
#include <cstring>

namespace outbox::store {
namespace {

static_assert(std::endian::native == std::endian::little, "entries are stored as they lie in memory");

// A row fits one page, so that checking a match reads no more.
constexpr std::size_t row_entries_max = 124;
constexpr std::size_t rows_per_step = 256;

}  // namespace

Dedupe::Entry Dedupe::entry_at(Blob entries, std::size_t index) {
  Entry entry{};
  std::memcpy(&entry, entries.bytes.data() + index * sizeof entry, sizeof entry);
  return entry;
}

// A key that has a commit to itself takes about twice its entry.
std::uint64_t Dedupe::keys_in(std::uint64_t bytes) { return bytes / (2 * sizeof(Entry)); }

void Dedupe::configure(DedupeOptions options, std::uint64_t bytes_max) {
  options.max_keys = std::min(options.max_keys, keys_in(bytes_max));
  options_ = options;
}

void Dedupe::load() {
  unwritten_.clear();
  stored_.end =
      database_.number("SELECT serial + length(entries) / ? FROM dedupe ORDER BY serial DESC LIMIT 1", sizeof(Entry));
  load_oldest();
}

void Dedupe::load_oldest() {
  stored_.begin = stored_.end;
  database_.query("SELECT serial, at FROM dedupe ORDER BY serial LIMIT 1").next(stored_.begin, oldest_at_);
}

void Dedupe::load_keys() {
  auto rows = database_.query("SELECT serial, entries FROM dedupe");
  std::uint64_t serial = 0;
  for (Blob entries; rows.next(serial, entries);) {
    const auto count = entries.bytes.size() / sizeof(Entry);
    for (std::size_t i = 0; i < count; ++i) prefetch(entry_at(entries, i).key);
    for (std::size_t i = 0; i < count; ++i) table_.insert(entry_at(entries, i).key.low, serial + i, live());
  }
}

SerialRange Dedupe::live() const { return {stored_.end - std::min(stored_.size(), options_.max_keys), stored_.end}; }

std::optional<Original> Dedupe::find(Hash128 key, Instant now) {
  // A key that was forgotten and then used again has two entries; the newer counts.
  std::optional<Original> newest;
  table_.for_each_candidate(key.low, live(), [&](std::uint64_t serial) {
    const auto found = match(serial, key, now);
    if (found && (!newest || found->first.position > newest->first.position)) newest = found;
  });
  return newest;
}

std::optional<Original> Dedupe::match(std::uint64_t serial, Hash128 key, Instant now) {
  Entry entry{};
  std::uint64_t nonce = nonce_;
  if (const auto first_unwritten = stored_.end - unwritten_.size(); serial >= first_unwritten) {
    entry = unwritten_[serial - first_unwritten];
  } else {
    auto rows = database_.query("SELECT * FROM dedupe WHERE serial <= ? ORDER BY serial DESC LIMIT 1", serial);
    std::uint64_t first = 0;
    Instant at;
    Blob entries;
    if (!rows.next(first, at, nonce, entries) || serial - first >= entries.bytes.size() / sizeof(Entry) ||
        now - at >= options_.window) {
      return std::nullopt;
    }
    entry = entry_at(entries, serial - first);
  }
  if (entry.key != key) return std::nullopt;
  return Original{{nonce, entry.position},
                  entry.count_and_fingerprint >> 48,
                  entry.count_and_fingerprint & Original::fingerprint_mask};
}

void Dedupe::remember(Hash128 key, const Original& original, Instant now) {
  if (stored_.size() == 0) oldest_at_ = now;
  table_.insert(key.low, stored_.end, live());
  ++stored_.end;
  unwritten_.push_back({key, original.first.position, original.count << 48 | original.fingerprint});
  if (unwritten_.size() == row_entries_max) flush(now);
}

void Dedupe::flush(Instant now) {
  if (unwritten_.empty()) return;
  const Blob entries{{reinterpret_cast<const char*>(unwritten_.data()), unwritten_.size() * sizeof(Entry)}};
  database_.run("INSERT INTO dedupe VALUES(?, ?, ?, ?)", stored_.end - unwritten_.size(), now, nonce_, entries);
  unwritten_.clear();
}

Instant Dedupe::next_expiry() const {
  // Lookups apply both limits exactly, so rows can wait and be deleted many at a time.
  if (stored_.size() > options_.max_keys + std::min(row_entries_max * 32, options_.max_keys / 8 + row_entries_max))
    return Instant{};
  return stored_.size() == 0 ? never : oldest_at_ + options_.window + 10s;
}

void Dedupe::expire_some(Instant now) { delete_some(live().begin, now); }

bool Dedupe::shed_above(std::uint64_t bytes_max, Instant now) {
  const auto before = stored_.size();
  if (before > keys_in(bytes_max)) delete_some(stored_.end - keys_in(bytes_max), now);
  has_shed_ |= stored_.size() < before;
  return stored_.size() < before;
}

// Rows that end by `serial_end`, or are older than the window.
void Dedupe::delete_some(std::uint64_t serial_end, Instant now) {
  flush(now);
  std::uint64_t keep_from = stored_.begin;
  {
    auto rows = database_.query("SELECT serial + length(entries) / ?, at FROM dedupe ORDER BY serial LIMIT ?",
                                sizeof(Entry), rows_per_step);
    std::uint64_t end = 0;
    for (Instant at; rows.next(end, at) && (end <= serial_end || now - at >= options_.window);) keep_from = end;
  }
  database_.run("DELETE FROM dedupe WHERE serial < ?", keep_from);
  load_oldest();
}

Duration Dedupe::window_in_effect(Instant now) const {
  return has_shed_ || stored_.size() > options_.max_keys ? std::min(now - oldest_at_, options_.window)
                                                         : options_.window;
}

}  // namespace outbox::store
