#pragma once

#include <optional>

#include "core/hash.hpp"
#include "core/message_id.hpp"
#include "store/dedupe/key_table.hpp"
#include "store/options.hpp"
#include "store/sql/database.hpp"

namespace outbox::store {

// What a dedupe key was first accepted as.
struct Original {
  static constexpr std::uint64_t fingerprint_mask = (1ULL << 48) - 1;

  MessageId first;
  std::uint64_t count = 1;        // consecutive ids, for a key that covers a request
  std::uint64_t fingerprint = 0;  // of that request's body
};

// The keys of the last `window`. Entries are appended in their messages' transaction and are independent of them
// afterwards. Memory only suggests where to look: every match is made on the stored 128 bits.
class Dedupe {
 public:
  Dedupe(Database& database, std::uint64_t nonce) : database_(database), nonce_(nonce) {}

  // Keys never take more than `bytes_max`, so that they alone cannot fill a small store.
  void configure(DedupeOptions options, std::uint64_t bytes_max);

  // Fills the table in memory; once is enough.
  void load_keys();
  // Forgets what was not committed.
  void load();

  void prefetch(Hash128 key) const { table_.prefetch(key.low); }
  std::optional<Original> find(Hash128 key, Instant now);
  void remember(Hash128 key, const Original& original, Instant now);
  void flush(Instant now);

  Instant next_expiry() const;
  void expire_some(Instant now);
  // Forgets some of the oldest keys before their time. False if they all fit `bytes_max`.
  bool shed_above(std::uint64_t bytes_max, Instant now);

  std::uint64_t size() const { return live().size(); }
  // Shorter than configured while `max_keys` pushes keys out.
  Duration window_in_effect(Instant now) const;

 private:
  struct Entry {
    Hash128 key;
    Position position;
    std::uint64_t count_and_fingerprint;
  };

  static Entry entry_at(Blob entries, std::size_t index);
  SerialRange live() const;
  std::optional<Original> match(std::uint64_t serial, Hash128 key, Instant now);
  static std::uint64_t keys_in(std::uint64_t bytes);
  void delete_some(std::uint64_t serial_end, Instant now);
  void load_oldest();

  Database& database_;
  std::uint64_t nonce_;
  DedupeOptions options_;
  KeyTable table_;
  SerialRange stored_;  // includes `unwritten_`
  Instant oldest_at_;
  bool has_shed_ = false;
  std::vector<Entry> unwritten_;
};

}  // namespace outbox::store
