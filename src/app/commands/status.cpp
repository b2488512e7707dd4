#include <cmath>
#include <thread>
#include <utility>

#include <unistd.h>

#include "app/commands/calls.hpp"
#include "app/commands/notes.hpp"
#include "app/commands/output.hpp"
#include "app/commands/table.hpp"
#include "http/percent.hpp"

namespace outbox::app {
namespace {

std::string storage_line(Value storage) {
  const auto forecast =
      storage["seconds_until_full"] ? ", full in " + duration_of(storage["seconds_until_full"]) + " at this rate" : "";
  return fmt::format("storage: {}, {} of {} used, {} free on disk{}\n", storage["state"].text(),
                     size_of(storage["used_bytes"]), size_of(storage["capacity_bytes"]),
                     size_of(storage["free_disk_bytes"]), forecast);
}

std::string sink_table(Value sinks) {
  Rows rows{{"SINK", "STATE", "PENDING", "LEASED", "RETRYING", "DEAD", "DELIVERED", "BACKLOG", "OLDEST"}};
  for (const auto& [name, sink] : sinks.children()) {
    rows.push_back({name, sink["state"].text(), count_of(sink["pending"]), count_of(sink["leased"]),
                    count_of(sink["retrying"]), count_of(sink["dead"]), count_of(sink["delivered"]),
                    size_of(sink["pending_bytes"]),
                    sink["oldest_age_seconds"].number() > 0 ? duration_of(sink["oldest_age_seconds"]) : "-"});
  }
  return format_table(rows, 2);
}

std::string describe(const Operation& operation, const Remote& admin, Value status) {
  const auto notes = agent_notes(operation, status) + sink_notes(operation, status);
  return fmt::format("{}\n{}\n{}{}status page: {}/ (for a link that signs in, run {})\n",
                     storage_line(status["storage"]), sink_table(status["sinks"]), notes, notes.empty() ? "" : "\n",
                     admin.origin(), suggest(operation, "page"));
}

// Messages a second, between one status and the next.
class Rates {
 public:
  std::string update(Value status) {
    Totals now{system_clock().monotonic(), status["accepted"].number()};
    for (const auto& sink : status["sinks"].children()) now.delivered += sink.second["delivered"].number();
    const auto before = std::exchange(last_, now);
    if (!before) return "";
    // Totals fall when the agent restarts or a sink goes.
    const auto rate = [&](double Totals::* total) {
      const double rise = std::max(now.*total - *before.*total, 0.0);
      return with_separators(static_cast<std::uint64_t>(std::llround(rise / to_seconds(now.at - before->at))));
    };
    return fmt::format("  accepting {}/s, delivering {}/s", rate(&Totals::accepted), rate(&Totals::delivered));
  }

 private:
  struct Totals {
    Duration at;
    double accepted = 0, delivered = 0;
  };
  std::optional<Totals> last_;
};

// Outlasts a restart of the agent, but not a mistake such as a wrong token.
[[noreturn]] void watch(const Operation& operation, Remote& admin) {
  const std::string_view clear_screen = isatty(STDOUT_FILENO) != 0 ? "\x1b[H\x1b[J" : "\n";
  for (Rates rates;; std::this_thread::sleep_for(operation.interval)) {
    const Answer answer = admin.call("/v1/status", std::nullopt);
    if (answer.status / 100 == 4) admin.fail(answer);
    print(operation, answer.body, [&](Value status) {
      const auto body = answer.is_success() ? rates.update(status) + "\n" + describe(operation, admin, status)
                                            : "\n" + status["error"].text() + "\n";
      fmt::print("{}{}{}", clear_screen, format_time(system_clock().wall()), body);
    });
    flush_output();
  }
}

}  // namespace

void print_status(const Operation& operation) {
  Remote admin = admin_of(operation);
  if (operation.watch) watch(operation, admin);
  print(operation, admin.get("/v1/status"),
        [&](Value status) { fmt::print("{}", describe(operation, admin, status)); });
}

void print_page_link(const Operation& operation) {
  Remote admin = admin_of(operation);
  admin.get("/v1/status");  // so that a link that would not work is an error here
  // A browser never sends the fragment, so the token stays out of proxies' logs.
  const auto link = fmt::format("{}/#token={}", admin.origin(), http::percent_encode(admin.token()));
  print(operation, body_of({{"url", link}}), [&](Value /*reply*/) { fmt::print("{}\n", link); });
}

void check_health(const Operation& operation) {
  print(operation, Remote(operation.target, Remote::Listener::admin_without_token, 5s).get("/health"),
        [](Value health) { fmt::print("{}\n", health["status"].text()); });
}

}  // namespace outbox::app
