#pragma once

#include <exception>
#include <optional>
#include <utility>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

// Asio's coroutine types, bound to the concrete executor because the type-erased one shows in profiles.
namespace outbox {

namespace asio = boost::asio;

using Executor = asio::io_context::executor_type;
template <class Result = void>
using Task = asio::awaitable<Result, Executor>;
using Timer =
    asio::basic_waitable_timer<std::chrono::steady_clock, asio::wait_traits<std::chrono::steady_clock>, Executor>;

inline constexpr asio::use_awaitable_t<Executor> use_task;
// Returns the error code first in a tuple instead of throwing it.
inline constexpr asio::as_tuple_t<asio::use_awaitable_t<Executor>> use_task_with_error{use_task};

// Runs `task` on its own. An exception that escapes it is a bug, and ends the process.
void spawn(Executor executor, Task<> task);

// For commands, which have no shards: turns `loop` on this thread until `task` is done.
template <class Result>
Result run_here(asio::io_context& loop, Task<Result> task) {
  std::optional<Result> result;
  asio::co_spawn(loop.get_executor(), std::move(task), [&](const std::exception_ptr& escaped, Result value) {
    if (escaped) std::rethrow_exception(escaped);
    result = std::move(value);
  });
  loop.restart();
  while (!result) loop.run_one();
  return std::move(*result);
}

// Lets one coroutine wait until other code on its shard says go.
class Signal {
 public:
  // Returns at once if `notify` came first.
  Task<> wait() {
    const auto suspend = [this](Waiter waiter) {
      if (std::exchange(notified_, false)) return asio::post(std::move(waiter));
      waiter_.emplace(std::move(waiter));
    };
    return asio::async_initiate<decltype(use_task), void()>(suspend, use_task);
  }

  // Resumes the waiter before it returns, which may destroy this object.
  void notify() {
    notified_ = !waiter_;
    if (notified_) return;
    Waiter waiter(std::move(*waiter_));
    waiter_.reset();
    waiter();
  }

 private:
  using Waiter = asio::async_result<asio::use_awaitable_t<Executor>, void()>::handler_type;
  std::optional<Waiter> waiter_;
  bool notified_ = false;
};

// Accounts for the coroutines that use an object, so that it can outlive them all. Owned by one shard.
class TaskGroup {
 public:
  explicit TaskGroup(Executor executor) : executor_(std::move(executor)) {}
  void spawn(Task<> task);
  Task<> join();

 private:
  Executor executor_;
  std::size_t running_ = 0;
  Signal idle_;
};

}  // namespace outbox
