#include <thread>

#include "app/commands/calls.hpp"
#include "app/commands/notes.hpp"
#include "app/commands/output.hpp"
#include "app/commands/progress.hpp"
#include "core/units.hpp"

namespace outbox::app {
namespace {

double waiting_for(Value sink) {
  return sink["pending"].number() + sink["leased"].number() + sink["retrying"].number();
}

// Summed over the sinks.
struct Undelivered {
  explicit Undelivered(Value status) {
    for (const auto& [name, sink] : status["sinks"].children()) {
      waiting += waiting_for(sink);
      dead += sink["dead"].number();
    }
  }
  double waiting = 0, dead = 0;
};

// Returns the last status.
std::string wait_until_delivered(const Operation& operation, Remote& admin) {
  const auto give_up = system_clock().monotonic() + operation.timeout;
  ProgressLine line;
  for (double most = 0;; std::this_thread::sleep_for(200ms)) {
    auto status = admin.get("/v1/status");
    if (!Value(status)["draining"].is_true())
      throw std::runtime_error("the agent accepts messages again, after a restart or an undo; drain it again");
    const double waiting = Undelivered(Value(status)).waiting;
    if (waiting == 0 || system_clock().monotonic() >= give_up) return status;
    most = std::max(most, waiting);
    line.show(1 - waiting / most, count_of(waiting, "message") + " to go");
  }
}

std::string what_remains(Value status) {
  std::string lines;
  for (const auto& [name, sink] : status["sinks"].children()) {
    if (waiting_for(sink) == 0) continue;
    lines += fmt::format("{}: {} pending, {} leased and {} retrying.\n", name, count_of(sink["pending"]),
                         count_of(sink["leased"]), count_of(sink["retrying"]));
  }
  return lines;
}

}  // namespace

void control_sink(const Operation& operation, const std::string& action) {
  print(operation, admin_of(operation).post(sink_path(operation, action)),
        [](Value reply) { fmt::print("{}: {}\n", reply["sink"].text(), reply["status"].text()); });
}

void reload(const Operation& operation) {
  print(operation, admin_of(operation).post("/v1/reload"), [](Value reply) {
    fmt::print("The configuration is reloaded.\n");
    for (const auto& key : reply["needs_restart"].children())
      fmt::print("{} has changed, but takes effect only when the agent restarts.\n", key.second.text());
  });
}

void drain(const Operation& operation) {
  Remote admin = admin_of(operation);
  const auto reply = admin.post("/v1/drain", fmt::format(R"({{"enabled":{}}})", !operation.undo));
  if (operation.undo)
    return print(operation, reply, [](Value /*reply*/) { fmt::print("The agent accepts messages again.\n"); });

  // Said first, since an operator may well interrupt the wait.
  fmt::print(stderr, "New messages are refused until {} or a restart. Waiting up to {} for delivery.\n",
             suggest(operation, "drain --undo"), format_duration(operation.timeout));
  const auto status = wait_until_delivered(operation, admin);
  const Undelivered left{Value(status)};
  const bool is_empty = left.waiting + left.dead == 0;
  print(operation, status, [&](Value last) {
    if (is_empty) return fmt::print("Everything is delivered. The agent can be stopped and its data removed.\n");
    fmt::print("{}{}", what_remains(last), sink_notes(operation, last));
  });
  if (is_empty) return;
  flush_output();
  throw std::runtime_error(fmt::format(
      "not drained, with {} waiting and {}; keep the data directory\n{}", count_of(left.waiting, "message"),
      count_of(left.dead, "dead letter"),
      left.waiting > 0 ? "Delivery goes on. Run the command again to wait longer."
                       : "Requeue the dead letters, or export and delete them, and run the command again."));
}

}  // namespace outbox::app
