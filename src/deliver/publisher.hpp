#pragma once

#include <deque>

#include "deliver/dispatch.hpp"
#include "store/client.hpp"

namespace outbox::deliver {

// Delivers to one sink: `concurrency` workers that each claim, send and settle in a loop. When and how much they may
// claim is decided by the store, as it is for pull workers. Owned by one shard.
class Publisher {
 public:
  Publisher(store::Client& store, SinkPolicy policy, std::unique_ptr<Driver> driver, Secrets secrets = {});

  void start();
  // Lets attempts in progress finish until `deadline`, and ends when all is settled.
  Task<> stop(Timer::time_point deadline);
  // Its leases will end with the process, so it need not wait for a failing store to settle them.
  void note_exit() { exiting_ = true; }
  // Once it has stopped.
  std::unique_ptr<Driver> take_driver() { return std::move(driver_); }

 private:
  Task<> work(store::ClaimJob& job);
  store::Claim next_claim() const;
  Task<std::vector<store::Report>> deliver(const Batch& batch, std::size_t setbacks_seen);
  void note_send_time(Duration took);
  // Apart from a claim, for reports that should not wait for the worker.
  Task<> settle_now(std::vector<store::Report> reports);
  Task<> pause_after_store_failure();

  store::Client& store_;
  SinkPolicy policy_;
  std::unique_ptr<Driver> driver_;
  Secrets secrets_;
  std::deque<store::ClaimJob> jobs_;  // one for each worker
  TaskGroup tasks_;
  bool stopping_ = false;
  bool exiting_ = false;
  bool aborted_ = false;

  // A driver that sends one message at a time still claims several, a lot, so that each does not cost a commit.
  Duration send_time_;
  // When the sink has said that it is unavailable, other workers give back their lots too.
  std::size_t setbacks_ = 0;
  std::size_t unsettled_setbacks_ = 0;
};

}  // namespace outbox::deliver
