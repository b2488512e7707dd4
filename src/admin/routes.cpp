#include "admin/routes.hpp"

#include "admin/agent_api.hpp"
#include "admin/messages_api.hpp"
#include "admin/pull_api.hpp"
#include "admin/status_api.hpp"
#include "admin/storage_api.hpp"
#include "core/text.hpp"

namespace outbox::admin {

std::span<const Route> routes() {
  static constexpr auto table = std::to_array<Route>({
      {"GET", "/v1/status", show_status},
      {"GET", "/v1/messages/*", show_message},
      {"GET", "/v1/sinks/*/messages", list_waiting},
      {"GET", "/v1/sinks/*/dead", list_dead},
      {"POST", "/v1/sinks/*/dead/requeue", requeue_dead},
      {"POST", "/v1/sinks/*/dead/delete", delete_dead},
      {"POST", "/v1/sinks/*/pause", pause},
      {"POST", "/v1/sinks/*/resume", resume},
      {"POST", "/v1/sinks/*/retry-now", retry_now},
      {"POST", "/v1/sinks/*/claim", claim, true},
      {"POST", "/v1/sinks/*/extend", extend, true},
      {"POST", "/v1/sinks/*/settle", settle, true},
      {"POST", "/v1/sinks/*/replay", replay},
      {"POST", "/v1/sinks/*/move", move_backlog},
      {"POST", "/v1/sinks/*/discard", discard},
      {"POST", "/v1/purge", purge},
      {"POST", "/v1/maintain", maintain},
      {"POST", "/v1/verify", verify},
      {"POST", "/v1/backup", backup},
      {"POST", "/v1/reload", reload},
      {"POST", "/v1/drain", drain},
  });
  return table;
}

std::optional<std::string_view> Route::match(std::string_view actual_path) const {
  std::string_view pattern = path, subject;
  while (!pattern.empty() && !actual_path.empty()) {
    const auto expected = take_until(pattern, '/');
    const auto actual = take_until(actual_path, '/');
    if (expected == "*") subject = actual;
    if (expected != "*" && expected != actual) return std::nullopt;
  }
  return pattern.empty() && actual_path.empty() ? std::optional(subject) : std::nullopt;
}

}  // namespace outbox::admin
