#include "runtime/task.hpp"

namespace outbox {

void spawn(Executor executor, Task<> task) {
  asio::co_spawn(executor, std::move(task), [](const std::exception_ptr& escaped) {
    if (escaped) std::rethrow_exception(escaped);
  });
}

void TaskGroup::spawn(Task<> task) {
  ++running_;
  asio::co_spawn(executor_, std::move(task), [this](const std::exception_ptr& escaped) {
    if (escaped) std::rethrow_exception(escaped);
    if (--running_ == 0) idle_.notify();
  });
}

Task<> TaskGroup::join() {
  while (running_ > 0) co_await idle_.wait();
}

}  // namespace outbox
