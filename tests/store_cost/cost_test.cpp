// Counts the steps of SQLite's virtual machine, which unlike time are the same on every run.
#include <gtest/gtest.h>
#include <sqlite3.h>

#include "store/engine.hpp"
#include "support/scratch.hpp"

namespace outbox::store {
namespace {

std::uint64_t steps = 0;

int count_steps_of(sqlite3* connection, char** /*error*/, const sqlite3_api_routines* /*api*/) {
  const auto count = [](void*) { return static_cast<int>(++steps == 0); };
  sqlite3_progress_handler(connection, 1, count, nullptr);
  return SQLITE_OK;
}

class Backlog {
 public:
  // `rows` work rows each of messages in backoff, dead, behind a blocked key and ready.
  explicit Backlog(int rows) {
    sqlite3_auto_extension(reinterpret_cast<void (*)()>(count_steps_of));
    open();
    engine_->begin();
    append("blocked");
    deliver(Outcome::rejected);
    for (int i = 0; i < rows; ++i) {
      append("blocked");
      append("");
      deliver(Outcome::failed);
      append("");
      deliver(Outcome::rejected);
    }
    for (int i = 0; i < rows; ++i) append("");
    engine_->commit();
  }

  std::uint64_t steps_to_restart() {
    engine_.reset();
    steps = 0;
    open();
    return steps;
  }

  std::uint64_t steps_of(const std::function<void(Backlog&)>& operation) {
    steps = 0;
    engine_->begin();
    operation(*this);
    engine_->commit();
    return steps;
  }

  // Large enough to have a segment, and so a row, of its own.
  void append(std::string_view key) {
    Append request;
    request.messages.envelopes.push_back({.topic = "t"});
    request.messages.records.push_back(
        {request.messages.add_bytes(std::string(130 * KiB, 'x')), request.messages.add_bytes(key)});
    Receipt receipt;
    engine_->append(request, receipt);
  }

  void deliver(Outcome outcome) {
    const Batch batch = engine_->claim("sink", {});
    ASSERT_EQ(batch.tickets.size(), 1U);
    const Report report{batch.lease_token, {batch.tickets.front().id}, {outcome}};
    engine_->settle("sink", {&report, 1});
  }

  Engine& engine() { return *engine_; }

 private:
  void open() {
    const SinkPolicy sink{.name = "sink", .retry = {.initial = 1h, .max = 1h}, .breaker = {.enabled = false}};
    engine_.emplace(Options{.file = scratch_.path() / "outbox.db", .sinks = {sink}}, system_clock());
  }

  test::Scratch scratch_;
  std::optional<Engine> engine_;
};

TEST(StoreCost, DoesNotGrowWithTheBacklog) {
  Backlog small(20), large(400);
  const std::vector<std::pair<const char*, std::function<void(Backlog&)>>> operations{
      {"append", [](Backlog& backlog) { backlog.append(""); }},
      {"claim and deliver", [](Backlog& backlog) { backlog.deliver(Outcome::delivered); }},
      {"claim and fail", [](Backlog& backlog) { backlog.deliver(Outcome::failed); }},
      {"status", [](Backlog& backlog) { backlog.engine().status(); }},
      {"a page of dead letters", [](Backlog& backlog) { backlog.engine().list("sink", {.dead = true}, 0, 3); }},
  };
  for (const auto& [name, operation] : operations) {
    const auto baseline = small.steps_of(operation);
    EXPECT_GT(baseline, 0U) << name;
    EXPECT_LE(large.steps_of(operation), baseline + baseline / 10) << name;
  }
  const auto baseline = small.steps_to_restart();
  EXPECT_LE(large.steps_to_restart(), baseline + baseline / 10);
}

}  // namespace
}  // namespace outbox::store
