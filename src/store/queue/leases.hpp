#pragma once

#include <span>
#include <unordered_map>

#include "store/queue/chains.hpp"

namespace outbox::store {

// A leased row, with what settling it needs, so that its segment need not be read again.
struct LeasedRow {
  LeasedRow(Progress progress, std::uint64_t segment_nonce) : row(std::move(progress)), nonce(segment_nonce) {}
  void add(const Facts& message) {
    row.add(message);
    messages.push_back(message);
  }
  void append_ids_to(std::vector<MessageId>& ids) const {
    for (const Facts& message : messages) ids.push_back({nonce, message.position});
  }

  Work row;
  std::uint64_t nonce;
  std::vector<Facts> messages;
  bool others_passed = false;  // between these messages' last attempt and this one
};

struct Lease {
  Instant started;
  bool failure_counted = false;  // however it is settled, the breaker counts a batch once
  std::vector<LeasedRow> rows;
};

// One sink's leases: the leased rows of its work table, kept in memory by token.
class Leases {
 public:
  explicit Leases(WorkTable& work) : work_(work) {}

  std::size_t size() const { return leases_.size(); }
  Lease* find(std::uint64_t token);
  Instant oldest_start() const;
  // Whether every leased message has failed before.
  bool are_all_retries() const;

  // Writes the row and adds it to the lease that its token names.
  void grant(LeasedRow leased, Instant now);
  // The same for a row that is already written.
  void restore(LeasedRow leased, Instant now);
  // Takes the named messages out of the lease and the table, and adds those that it does not hold to `stale`.
  std::vector<LeasedRow> take(Lease& lease, std::span<const MessageId> ids, std::vector<MessageId>& stale);
  void close_if_empty(std::uint64_t token);

  // No later than the first expiry.
  Instant next_expiry() const { return next_expiry_; }

  struct Due {
    std::uint64_t token;
    std::vector<MessageId> ids;
  };
  std::vector<Due> expired(Instant now);
  // Those that never expire: they belong to this process's own publishers.
  std::vector<Due> open_ended() const;

 private:
  std::vector<Due> select(const auto& is_wanted) const;

  WorkTable& work_;
  std::unordered_map<std::uint64_t, Lease> leases_;
  Instant next_expiry_ = never;
};

}  // namespace outbox::store
