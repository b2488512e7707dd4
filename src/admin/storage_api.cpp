#include "admin/storage_api.hpp"

#include "admin/arguments.hpp"
#include "admin/steps.hpp"
#include "core/log.hpp"

namespace outbox::admin {
namespace {

using store::Engine;

Task<store::Status> status_of(Call& call) { return call.store.run(std::mem_fn(&Engine::status)); }

std::uint64_t fall(std::uint64_t before, std::uint64_t after) { return before - std::min(before, after); }

}  // namespace

Task<> replay(Call& call) {
  const auto arguments = Arguments::of_body(call.request, {"since", "until", "topic"});
  const WallTime now = co_await call.store.run(std::mem_fn(&Engine::wall));
  const auto since = arguments.time("since", now);
  if (!since) refuse_argument("since", "is required: a time such as 2026-07-28T12:00:00Z, or a duration such as 2h");
  const store::Replay which{*since, std::min(now, arguments.time("until", now).value_or(now)), arguments.text("topic"),
                            random_number() >> 11 | 1};
  if (which.since > which.until) refuse_argument("since", "must not be after 'until', or in the future");
  Steps steps(call, "replay " + call.subject);
  const auto step = [&](Engine& engine, Position start) { return engine.replay(call.subject, which, start); };
  const store::Change change = co_await steps.run_through_log(step);
  log::info("sink {}: {} message(s) replayed by an operator", call.subject, change.changed);
  call.reply.begin_object().member("replayed", change.changed).end_object();
}

Task<> move_backlog(Call& call) {
  const std::string to = Arguments::of_body(call.request, {"to"}).text("to");
  if (to.empty()) refuse_argument("to", "is required: the sink that takes over the backlog");
  store::HeldKeys held;
  Steps steps(call, "move " + call.subject);
  const auto step = [&](Engine& engine, Position start) { return engine.move(call.subject, to, start, held); };
  const store::Change change = co_await steps.run_through_log(step);
  log::info("sink {}: {} message(s) and {} dead letter(s) moved to {} by an operator", call.subject, change.changed,
            change.dead, to);
  call.reply.begin_object().member("moved", change.changed).member("dead_moved", change.dead);
  call.reply.member("left", change.left).end_object();
}

Task<> discard(Call& call) {
  Arguments::of_body(call.request, {});
  Steps steps(call, "discard " + call.subject);
  const auto step = [&](Engine& engine, Position start) { return engine.discard(call.subject, start); };
  const store::Change change = co_await steps.run_through_log(step);
  log::warning("sink {}: {} message(s) discarded by an operator", call.subject, change.changed + change.dead);
  call.reply.begin_object().member("discarded", change.changed + change.dead);
  call.reply.member("left", change.left).end_object();
}

Task<> purge(Call& call) {
  const Duration age = Arguments::of_body(call.request, {"older_than"}).duration("older_than").value_or(0s);
  const store::Status before = co_await status_of(call);
  const Instant until = co_await call.store.run(std::mem_fn(&Engine::now)) - age;
  Steps steps(call, "purge");
  const auto step = [&](Engine& engine, Position /*start*/) { return engine.purge(until); };
  const store::Change change = co_await steps.run_through_log(step);
  const store::Status after = co_await status_of(call);
  log::info("{} delivered message(s) purged by an operator", change.changed);
  call.reply.begin_object().member("purged", change.changed);
  call.reply.member("freed_bytes", fall(before.used_bytes, after.used_bytes)).end_object();
}

Task<> maintain(Call& call) {
  const bool vacuums = Arguments::of_body(call.request, {"vacuum"}).flag("vacuum");
  const store::Status before = co_await status_of(call);
  Steps steps(call, "maintain");
  const auto step = [&](Engine& engine, store::JobProgress& progress) {
    const std::uint64_t pages_left = vacuums ? engine.vacuum() : 0;
    progress.note_left(pages_left);
    if (pages_left == 0) engine.request_checkpoint();
    return pages_left == 0;
  };
  for (bool is_done = false; !is_done;) is_done = co_await steps.run(step);
  const store::Status after = co_await status_of(call);
  call.reply.begin_object().member("database_bytes", after.database_bytes);
  call.reply.member("freed_bytes", fall(before.database_bytes, after.database_bytes)).end_object();
}

Task<> verify(Call& call) {
  Arguments::of_body(call.request, {});
  const store::Status before = co_await status_of(call);
  store::Verification found;
  Steps steps(call, "verify");
  const auto step = [&](Engine& engine, store::JobProgress& progress) {
    engine.verify(found);
    progress.fraction = found.progress;
    return found.is_done;
  };
  for (bool is_done = false; !is_done;) is_done = co_await steps.run(step);
  // A damaged page makes the store recover, and the check goes on in the new file.
  const store::Status after = co_await status_of(call);
  const bool is_ok = found.corrupt_messages == 0 && after.incidents.size() == before.incidents.size();
  call.reply.begin_object().member("ok", is_ok).member("pages", found.pages).member("messages", found.messages);
  call.reply.member("corrupt_messages", found.corrupt_messages).member("repaired_counters", found.repaired_counters);
  call.reply.end_object();
}

Task<> backup(Call& call) {
  const std::string path = Arguments::of_body(call.request, {"path"}).text("path");
  if (!path.starts_with('/') || path.find('\0') != std::string::npos) {
    refuse_argument("path", "must be the absolute path of a new file on the agent's machine");
  }
  Steps steps(call, "backup");
  const auto step = [&](Engine& engine, store::JobProgress& /*progress*/) {
    return engine.back_up(path, steps.progress());
  };
  std::optional<std::uint64_t> size;
  while (!size) size = co_await steps.run(step);
  log::info("backed up to {} by an operator", printable(path));
  call.reply.begin_object().member("path", path).member("bytes", *size).end_object();
}

}  // namespace outbox::admin
