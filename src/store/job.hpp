#pragma once

#include <atomic>

#include "runtime/task.hpp"
#include "store/engine.hpp"

namespace outbox::store {

class Client;

// Something for the store thread to do. It lives in the frame of the coroutine that waits for it, and belongs to
// the store thread from when it is handed over until `done` is notified, which is after the commit.
struct Job {
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  // May run again after a rollback.
  virtual void run(Engine& engine) = 0;

  Client* home = nullptr;
  Signal done;
  std::optional<Refusal> refusal;
  std::size_t bytes = 0;  // how much it adds to a commit
  bool is_claim = false;
  bool is_second_try = false;
};

// A job that has just crossed over was last written by another core. Fetching it early hides the wait for that.
inline void prefetch(const Job* job) {
  constexpr std::size_t cache_line = 64;
  for (std::size_t offset = 0; offset < 6 * cache_line; offset += cache_line) {
    __builtin_prefetch(reinterpret_cast<const char*>(job) + offset, 1);
  }
}

// Settles the claimant's last batch, and then waits on the store thread for its next. A message can thus be stored
// and leased in one commit.
struct ClaimJob final : Job {
  explicit ClaimJob(std::string_view sink_name, const Claim& request = {}) : sink(sink_name), claim(request) {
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
