#pragma once

#include <thread>

#include "runtime/task.hpp"

namespace outbox {

// One thread and its event loop. Shards share no mutable state and never block.
class Shard {
 public:
  explicit Shard(std::size_t number);
  ~Shard() { stop(); }

  Executor executor() { return loop_.get_executor(); }

  // Ends the thread, whatever is still pending.
  void stop();

 private:
  asio::io_context loop_{1};
  std::thread thread_;
};

// Runs `task` on another shard and brings its result back.
template <class Result>
Task<Result> run_on(Executor executor, Task<Result> task) {
  return asio::co_spawn(executor, std::move(task), use_task);
}

// One for each CPU that this process may use, less one for the store thread.
std::size_t default_shard_count();

}  // namespace outbox
