#pragma once

#include <memory>
#include <span>

#include "store/options.hpp"
#include "store/requests.hpp"
#include "store/sql/database.hpp"
#include "store/views.hpp"

namespace outbox::store {

class Tables;

// The store, without threads or I/O loops: one caller, which says when a transaction begins and ends.
//
// Every operation belongs between `begin` and `commit`, and its result may be acted on only after `commit` returns.
// An operation that throws a Refusal leaves the transaction usable. After a StoreError, call `roll_back`.
class Engine {
 public:
  Engine(Options options, const Clock& clock);
  ~Engine();

  void begin();
  void commit();
  void roll_back(const StoreError& cause);
  // Why the last write failed, if it did.
  const std::optional<Refusal>& failure() const { return failure_; }
  void checkpoint_if_due();
  // Keeps the time that has run since the last commit.
  void save_clock();

  // Takes new sinks and limits; the file stays. Leases run on. A sink that is no longer named becomes an orphan.
  void configure(const Options& options);

  std::uint64_t hash_seed() const { return hash_seed_; }
  Instant now() const { return Instant(clock_.monotonic() + clock_offset_); }

  void append(Append& request, Receipt& receipt);
  // Throws the Refusal that an append would meet because writes are failing, if they are.
  void check_writable();

  Batch claim(std::string_view sink, const Claim& request, std::size_t claimants = 1);
  // After an empty claim: the earliest moment at which another can succeed, unless something is appended or settled.
  Instant claimable_at(std::string_view sink);
  Settlement settle(std::string_view sink, std::span<const Report> reports);
  // The reports' verdicts are ignored.
  Renewal extend(std::string_view sink, std::span<const Report> reports);

  // One bounded step of removing what has outlived its retention.
  void run_chores();
  Instant next_chore();

  Status status();
  MessageView look_up(const MessageId& id);
  Page list(std::string_view sink, const Filter& filter, Position start, std::size_t limit);
  Change requeue(std::string_view sink, std::span<const MessageId> ids);
  Change requeue(std::string_view sink, const Filter& filter, Position start);
  Change delete_dead(std::string_view sink, std::span<const MessageId> ids);
  void pause(std::string_view sink);
  void resume(std::string_view sink);
  // Ends the sink's backoff and its messages', and closes its circuit.
  void retry_now(std::string_view sink);

 private:
  void refuse_while_failing() const;

  Options options_;
  const Clock& clock_;
  Duration clock_offset_{};
  Database database_;
  std::unique_ptr<Tables> tables_;
  std::uint64_t hash_seed_ = 0;
  bool needs_load_ = false;

  // The last write failed. Until `retry_writes_at_` appends and chores stand back, so that settling can get through.
  std::optional<Refusal> failure_;
  Instant retry_writes_at_;

  CommitProbe probe_;
  Duration began_{};
  std::size_t appended_ = 0;
};

}  // namespace outbox::store
