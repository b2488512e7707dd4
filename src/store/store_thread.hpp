#pragma once

#include <map>
#include <thread>

#include "core/log.hpp"
#include "store/gatherer.hpp"
#include "store/recovery/keeper.hpp"

namespace outbox::store {

// The only thread that touches the database. It runs whatever jobs are waiting in one transaction, syncs once, and
// only then lets any of them see a result. The longer a sync takes, the larger the next group.
class StoreThread {
 public:
  // Opens the store on the calling thread, and throws if that fails.
  StoreThread(Options options, const Clock& clock);
  // Every job must be done by then.
  ~StoreThread();

  std::uint64_t hash_seed() const { return hash_seed_.load(std::memory_order_relaxed); }

  // From any thread. With no jobs, it still makes the thread look for abandoned claims.
  void submit(const std::vector<Job*>& jobs) { inbox_.push(jobs); }

 private:
  void run();
  std::optional<Duration> time_to_next_duty();
  void run_between_groups();
  void run_group();
  void run_queued_jobs();
  void serve_claims();
  void fail_group();
  void note_failure(const StoreError& error);
  void recover_if_due();
  void reply();
  Engine& engine() const { return *keeper_.engine(); }

  const Clock& clock_;
  Keeper keeper_;
  std::atomic<std::uint64_t> hash_seed_;
  std::optional<std::string> damage_;  // found, and not yet recovered from
  std::optional<Refusal> recovery_failure_;
  Duration next_recovery_{};
  Inbox<Job*> inbox_;
  std::deque<Job*> queue_;
  std::vector<Job*> finished_;                                                // in the current transaction
  std::map<std::string, std::deque<ClaimJob*>, std::less<>> waiting_claims_;  // by sink
  Duration commit_time_{};
  Gatherer gatherer_;
  Instant idle_at_ = never;
  log::Summary failure_log_;
  std::thread thread_;
};

}  // namespace outbox::store
