#pragma once

#include <atomic>

#include "runtime/task.hpp"
#include "store/engine.hpp"

namespace outbox::store {

// Something for the store thread to do. It lives in the frame of the coroutine that waits for it, and belongs to
// the store thread from when it is handed over until `done` is notified, which is after the commit.
struct Job {
  explicit Job(Executor shard) : home(std::move(shard)) {}
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  // May run again after a rollback.
  virtual void run(Engine& engine) = 0;

  Executor home;
  Signal done;
  std::optional<Refusal> refusal;
  std::size_t bytes = 0;  // how much it adds to a commit
  bool is_claim = false;
  bool is_second_try = false;
};

// Settles the claimant's last batch, and then waits on the store thread for its next. A message can thus be stored
// and leased in one commit.
struct ClaimJob final : Job {
  ClaimJob(Executor shard, std::string_view sink_name, const Claim& request)
      : Job(std::move(shard)), sink(sink_name), claim(request) {
    is_claim = true;
  }
  void run(Engine& engine) override {
    batch = {};
    engine.settle(sink, reports);
    deadline = patience ? engine.now() + *patience : never;
  }

  std::string_view sink;
  Claim claim;
  std::vector<Report> reports;
  std::optional<Duration> patience;  // without it, waits until abandoned
  Instant deadline;
  std::atomic<bool> abandoned = false;  // the one field that the shard may touch meanwhile
  Batch batch;
};

}  // namespace outbox::store
