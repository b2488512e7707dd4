#pragma once

#include <map>
#include <memory>
#include <span>

#include "store/options.hpp"
#include "store/requests.hpp"
#include "store/sql/database.hpp"
#include "store/views.hpp"

namespace outbox::store {

class BackupJob;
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
  // Whether the transaction should end before another append joins it.
  bool is_group_full() const;
  // Between transactions: a checkpoint if one is due, and the next step of a backup.
  void checkpoint_if_due();
  // Empties the caches. Between transactions.
  void release_memory();
  // Keeps the time that has run since the last commit.
  void save_clock();

  // Takes new sinks and limits; the file stays. Leases run on. A sink that is no longer named becomes an orphan.
  void configure(const Options& options);

  Database& database() { return database_; }
  // In this transaction.
  std::size_t appended() const { return appended_; }
  const Options& options() const { return options_; }
  // This database has replaced a damaged one.
  void note_recovered() { was_recovered_ = true; }

  std::uint64_t hash_seed() const { return hash_seed_; }
  WallTime wall() const { return clock_.wall(); }
  Instant now() const { return Instant(clock_.monotonic() + clock_offset_); }

  void append(Append& request, Receipt& receipt);
  // Throws the Refusal that an ordinary append would meet, if any.
  void check_writable();

  Batch claim(std::string_view sink, const Claim& request);
  // After an empty claim: the earliest moment at which another can succeed, unless something is appended or settled.
  Instant claimable_at(std::string_view sink);
  Settlement settle(std::string_view sink, std::span<const Report> reports);
  // The reports' verdicts are ignored.
  Renewal extend(std::string_view sink, std::span<const Report> reports);

  // One bounded step of giving room back.
  void run_chores();
  Instant next_chore();

  Status status();
  MessageView look_up(const MessageId& id);
  Page list(std::string_view sink, const Filter& filter, Position start, std::size_t limit);
  Change requeue(std::string_view sink, std::span<const MessageId> ids);
  Change requeue(std::string_view sink, const Filter& filter, Position start);
  Change delete_dead(std::string_view sink, std::span<const MessageId> ids);
  Change replay(std::string_view sink, const Replay& which, Position start);
  Change move(std::string_view from, std::string_view to, Position start, HeldKeys& held);
  Change discard(std::string_view sink, Position start);
  void pause(std::string_view sink);
  void resume(std::string_view sink);
  // Ends the sink's backoff and its messages', and closes its circuit.
  void retry_now(std::string_view sink);

  // One step of removing the history that was settled by `until`.
  Change purge(Instant until);
  // One step of giving the file's free pages back to the filesystem. Returns how many are left.
  std::uint64_t vacuum();
  // After this transaction.
  void request_checkpoint();
  void verify(Verification& state);
  // Starts the job's copy, which then advances after each transaction. Returns its size once it is done.
  std::optional<std::uint64_t> back_up(const std::filesystem::path& path, const std::shared_ptr<JobProgress>& job);

  // A long call shows in the status while its caller keeps the result. Only one of a name runs at a time.
  std::shared_ptr<JobProgress> start_job(const std::string& name);
  Position log_end() const;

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

  bool was_recovered_ = false;
  std::map<std::string, std::weak_ptr<JobProgress>> jobs_;
  std::unique_ptr<BackupJob> backup_;
  std::weak_ptr<JobProgress> backup_job_;

  CommitProbe probe_;
  Duration began_{};
  std::size_t appended_ = 0;
};

}  // namespace outbox::store
