#include <array>
#include <filesystem>

#include <unistd.h>

#include "app/commands/calls.hpp"
#include "app/commands/output.hpp"
#include "core/text.hpp"

namespace outbox::app {
namespace {

void fail_if_any_left(Value reply) {
  if (reply["left"].number() == 0) return;
  flush_output();
  throw std::runtime_error(fmt::format("{} stayed, being leased; run the command again once the leases have ended",
                                       count_of(reply["left"], "message")));
}

// Only a person is asked, and only about what the agent would go on to do.
void confirm_discard(const Operation& operation) {
  if (operation.confirmed || isatty(STDIN_FILENO) == 0) return;
  const auto status = admin_of(operation).get("/v1/status");
  const Value sink = Value(status)["sinks"][operation.sink];
  if (sink["state"].text() != "orphaned") return;
  fmt::print(stderr, "Discard {} and {} of {} for good? [y/N] ",
             count_of(sink["pending"].number() + sink["retrying"].number(), "message"),
             count_of(sink["dead"], "dead letter"), operation.sink);
  std::array<char, 16> line{};
  const auto answer = to_lower(trim(std::fgets(line.data(), line.size(), stdin) ? line.data() : ""));
  if (answer != "y" && answer != "yes") throw std::runtime_error("nothing was discarded");
}

}  // namespace

void replay(const Operation& operation) {
  const auto body = body_of({{"since", operation.since}, {"until", operation.until}, {"topic", operation.topic}});
  print(operation, run_job(operation, sink_path(operation, "replay"), body), [&](Value reply) {
    fmt::print("{} queued again for {}\n", count_of(reply["replayed"], "message"), operation.sink);
    if (reply["replayed"].number() == 0)
      fmt::print("Delivered messages are kept for storage.keep_delivered, or less if the store needs the room.\n");
  });
}

void move_backlog(const Operation& operation) {
  const auto reply = run_job(operation, sink_path(operation, "move"), body_of({{"to", operation.to_sink}}));
  print(operation, reply, [&](Value moved) {
    fmt::print("{} and {} moved from {} to {}\n", count_of(moved["moved"], "message"),
               count_of(moved["dead_moved"], "dead letter"), operation.sink, operation.to_sink);
  });
  fail_if_any_left(Value(reply));
}

void discard_backlog(const Operation& operation) {
  confirm_discard(operation);
  const auto reply = run_job(operation, sink_path(operation, "discard"), "{}");
  print(operation, reply, [](Value done) { fmt::print("{} discarded\n", count_of(done["discarded"], "message")); });
  fail_if_any_left(Value(reply));
}

void purge(const Operation& operation) {
  print(operation, run_job(operation, "/v1/purge", body_of({{"older_than", operation.older_than}})), [](Value reply) {
    fmt::print("{} purged, which frees {} inside the database\n", count_of(reply["purged"], "delivered message"),
               size_of(reply["freed_bytes"]));
  });
}

void maintain(const Operation& operation) {
  const auto body = fmt::format(R"({{"vacuum":{}}})", operation.vacuum);
  print(operation, run_job(operation, "/v1/maintain", body), [](Value reply) {
    fmt::print("The database takes {}; {} went back to the filesystem\n", size_of(reply["database_bytes"]),
               size_of(reply["freed_bytes"]));
  });
}

void verify(const Operation& operation) {
  const auto reply = run_job(operation, "/v1/verify", "{}");
  print(operation, reply, [](Value found) {
    fmt::print("{}: {} and {} checked, {} corrupt; {} repaired\n", found["ok"].is_true() ? "ok" : "NOT OK",
               count_of(found["pages"], "page"), count_of(found["messages"], "message"),
               count_of(found["corrupt_messages"]), count_of(found["repaired_counters"], "counter"));
  });
  if (Value(reply)["ok"].is_true()) return;
  flush_output();
  throw std::runtime_error(
      fmt::format("the store was damaged; check the disk. A corrupt message is never sent, and {} shows what was lost",
                  suggest(operation, "status")));
}

void back_up(const Operation& operation) {
  // The agent writes the file, and has another working directory. With --url it may be on another machine.
  const auto path = operation.target.url.empty() ? std::filesystem::absolute(operation.path).native() : operation.path;
  print(operation, run_job(operation, "/v1/backup", body_of({{"path", path}})),
        [](Value reply) { fmt::print("{} written to {}\n", size_of(reply["bytes"]), reply["path"].text()); });
}

}  // namespace outbox::app
