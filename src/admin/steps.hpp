#pragma once

#include "admin/call.hpp"

namespace outbox::admin {

// A long call goes to the store in steps, between which the store serves everyone else. While this lives, the call
// shows in the status, and no other of its name can start.
class Steps {
 public:
  Steps(Call& call, std::string name) : store_(call.store), name_(std::move(name)) {}

  const std::shared_ptr<store::JobProgress>& progress() const { return progress_; }

  // Runs `step(Engine&, JobProgress&)` once.
  template <class Step, class Result = std::invoke_result_t<Step&, store::Engine&, store::JobProgress&>>
  Task<Result> run(Step step) {
    const auto on_store = [&](store::Engine& engine) {
      if (!progress_) progress_ = engine.start_job(name_);
      return step(engine, *progress_);
    };
    co_return co_await store_.run(on_store);
  }

  // Runs `step(Engine&, Position)` through the log to its end, and adds up the changes.
  template <class Step>
  Task<store::Change> run_through_log(Step step) {
    store::Change total{.next = 0};
    const auto with_progress = [&](store::Engine& engine, store::JobProgress& progress) {
      store::Change change = step(engine, total.next.value_or(0));
      if (change.next) progress.note_left(engine.log_end() - std::min(*change.next, engine.log_end()));
      return change;
    };
    while (total.next) total += co_await run(with_progress);
    co_return total;
  }

 private:
  store::Client& store_;
  std::string name_;
  std::shared_ptr<store::JobProgress> progress_;
};

}  // namespace outbox::admin
