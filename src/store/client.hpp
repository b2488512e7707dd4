#pragma once

#include "store/job.hpp"

namespace outbox::store {

class StoreThread;

// One shard's way to the store thread. Jobs gather over a turn of the event loop and cross over together.
// A result comes back only once its commit is synced; a failure comes back as a Refusal.
class Client {
 public:
  Client(StoreThread& store, Executor shard) : store_(store), shard_(std::move(shard)) {}

  Executor executor() const { return shard_; }
  std::uint64_t hash_seed() const;

  // Awaiting this ends when the job is done. The caller then checks `job.refusal`.
  Task<> submit(Job& job);
  // Ends the wait of a claim that was submitted, or is about to be.
  void abandon(ClaimJob& job);

  // Calls `operation(Engine&)` on the store thread.
  template <class Operation, class Result = std::invoke_result_t<Operation&, Engine&>>
  Task<Result> run(Operation operation) {
    struct Call final : Job {
      explicit Call(Operation& callable) : operation(callable) {}
      void run(Engine& engine) override {
        if constexpr (std::is_void_v<Result>) {
          operation(engine);
        } else {
          result = operation(engine);
        }
      }
      Operation& operation;
      std::conditional_t<std::is_void_v<Result>, bool, Result> result{};
    } call(operation);
    co_await submit(call);
    if (call.refusal) throw Refusal(*call.refusal);
    if constexpr (!std::is_void_v<Result>) co_return std::move(call.result);
  }

  // From the store thread, with jobs that are done. Those before `from` have been resumed already.
  void take_back(std::vector<Job*> jobs, std::size_t from = 0);

 private:
  void hand_over();

  StoreThread& store_;
  Executor shard_;
  std::vector<Job*> gathered_;
  std::size_t gathered_bytes_ = 0;
  bool hand_over_is_posted_ = false;
};

}  // namespace outbox::store
