#include "admin/agent_api.hpp"

#include "admin/arguments.hpp"

namespace outbox::admin {

Task<> reload(Call& call) {
  Arguments::of_body(call.request, {});
  const auto needs_restart = co_await call.agent.reload();
  call.reply.begin_object().member("status", "reloaded").key("needs_restart").begin_array();
  for (const std::string& key : needs_restart) call.reply.value(key);
  call.reply.end_array().end_object();
}

Task<> drain(Call& call) {
  const auto arguments = Arguments::of_body(call.request, {"enabled"});
  const bool enabled = !arguments.has("enabled") || arguments.text("enabled") == "true";
  if (!enabled && arguments.text("enabled") != "false") refuse_argument("enabled", "must be true or false");
  co_await call.agent.set_draining(enabled);
  call.reply.begin_object().key("draining").raw(enabled ? "true" : "false").end_object();
}

}  // namespace outbox::admin
