#include "admin/messages_api.hpp"

#include "admin/arguments.hpp"
#include "admin/message_json.hpp"
#include "admin/steps.hpp"
#include "core/log.hpp"

namespace outbox::admin {
namespace {

// Long jobs go to the store in steps, between which it serves everyone else.
Task<> list(Call& call, Arguments arguments, bool dead) {
  const store::Filter filter = arguments.filter(dead);
  auto wanted = arguments.count("limit", 100, 1, 10'000);
  std::optional<Position> next = arguments.count("cursor", 0, 0, INT64_MAX / 2);
  std::size_t bytes = 0;
  call.reply.begin_object().key("messages").begin_array();
  const auto step = [&](store::Engine& engine) { return engine.list(call.subject, filter, *next, wanted); };
  while (next && wanted > 0 && bytes < store::Page::bytes_max) {
    const store::Page page = co_await call.store.run(step);
    for (const store::MessageView& message : page.messages) {
      write_standing(call.reply.begin_object().member("id", message.id), message.standings.front());
      if (!message.content.empty()) write_content(call.reply, message.content, 0);
      call.reply.end_object();
    }
    bytes += page.bytes;
    wanted -= page.messages.size();
    next = page.next;
  }
  call.reply.end_array().member_or_null("next_cursor", next ? std::to_string(*next) : "").end_object();
}

using ChangeNamed = store::Change (store::Engine::*)(std::string_view, std::span<const MessageId>);

// Writes `missing`, and returns the counts.
Task<store::Change> change_named(Call& call, const Arguments& arguments, ChangeNamed change) {
  std::vector<MessageId> ids;
  std::vector<std::string> unparsed;
  std::string scratch;
  for (const auto element : arguments.array("ids")) {
    const auto text = json::text_of(element, scratch);
    if (const auto id = MessageId::parse(text)) {
      ids.push_back(*id);
    } else {
      unparsed.emplace_back(text);
    }
  }
  // Oldest first, so that a step reads few segments and a key's messages come back in order.
  std::ranges::sort(ids, {}, [](const MessageId& id) { return std::pair(id.position, id.nonce); });
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());

  store::Change total;
  std::span<const MessageId> left = ids, part;
  const auto step = [&](store::Engine& engine) { return (engine.*change)(call.subject, part); };
  do {
    part = left.first(std::min<std::size_t>(left.size(), 64));
    left = left.subspan(part.size());
    total += co_await call.store.run(step);
  } while (!left.empty());
  write_ids(call.reply, "missing", total.missing, unparsed);
  co_return total;
}

Task<store::Change> requeue_matching(Call& call, store::Filter filter) {
  Steps steps(call, "requeue " + call.subject);
  const auto step = [&](store::Engine& engine, Position start) { return engine.requeue(call.subject, filter, start); };
  const store::Change total = co_await steps.run_through_log(step);
  write_ids(call.reply, "missing", {});
  co_return total;
}

Task<> control(Call& call, void (store::Engine::*action)(std::string_view), const char* done) {
  const auto act = [&](store::Engine& engine) { (engine.*action)(call.subject); };
  co_await call.store.run(act);
  log::info("sink {}: {} by an operator", call.subject, done);
  call.reply.begin_object().member("sink", call.subject).member("status", done).end_object();
}

}  // namespace

Task<> show_message(Call& call) {
  const auto id = MessageId::parse(call.subject);
  if (!id) throw Refusal(Code::not_found, "this is not a message id");
  const auto look_up = [&](store::Engine& engine) { return engine.look_up(*id); };
  const store::MessageView message = co_await call.store.run(look_up);
  call.reply.begin_object().member("id", message.id).key("sinks").begin_object();
  for (const store::Standing& standing : message.standings) {
    write_standing(call.reply.key(standing.sink).begin_object(), standing);
    call.reply.end_object();
  }
  call.reply.end_object();
  if (!message.content.empty()) write_content(call.reply, message.content, 0);
  call.reply.end_object();
}

Task<> list_waiting(Call& call) {
  return list(call, Arguments::of_query(call.request, {"state", "topic", "limit", "cursor"}), false);
}

Task<> list_dead(Call& call) {
  return list(call, Arguments::of_query(call.request, {"class", "topic", "since", "limit", "cursor"}), true);
}

Task<> requeue_dead(Call& call) {
  const auto arguments = Arguments::of_body(call.request, {"ids", "class", "topic", "since", "all"});
  const store::Filter filter = arguments.filter(true);
  const bool filtered = !filter.topic.empty() || !filter.dead_class.empty() || arguments.has("since");
  if (arguments.has("ids") == (filtered || arguments.flag("all"))) {
    throw Refusal(Code::invalid_request,
                  R"(give either "ids", or filters ("class", "topic", "since"), or "all": true)");
  }
  call.reply.begin_object();
  auto requeue =
      arguments.has("ids") ? change_named(call, arguments, &store::Engine::requeue) : requeue_matching(call, filter);
  const store::Change change = co_await std::move(requeue);
  log::info("sink {}: {} dead letter(s) requeued by an operator", call.subject, change.changed);
  call.reply.member("requeued", change.changed).member("corrupt_skipped", change.corrupt_skipped).end_object();
}

Task<> delete_dead(Call& call) {
  const auto arguments = Arguments::of_body(call.request, {"ids"});
  call.reply.begin_object();
  const store::Change change = co_await change_named(call, arguments, &store::Engine::delete_dead);
  log::info("sink {}: {} dead letter(s) deleted by an operator", call.subject, change.changed);
  call.reply.member("deleted", change.changed).end_object();
}

Task<> pause(Call& call) { return control(call, &store::Engine::pause, "paused"); }
Task<> resume(Call& call) { return control(call, &store::Engine::resume, "resumed"); }
Task<> retry_now(Call& call) { return control(call, &store::Engine::retry_now, "retried"); }

}  // namespace outbox::admin
