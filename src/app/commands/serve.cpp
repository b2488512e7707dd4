#include "app/commands/serve.hpp"

#include <csignal>
#include <future>

#include <fmt/format.h>
#include <sys/resource.h>

#include "app/agent.hpp"
#include "app/settings.hpp"
#include "core/json/writer.hpp"
#include "core/text.hpp"
#include "deliver/driver.hpp"

namespace outbox::app {
namespace {

// Short of the ten seconds after which service managers tend to kill.
constexpr Duration shutdown_time_max = 9500ms;

// What went wrong, if anything did.
std::optional<std::string> probe(const deliver::SinkOptions& sink) {
  asio::io_context loop(1);
  const auto driver = sink.destination->make_driver(loop, sink.policy);
  const Verdict verdict = run_here(loop, driver->probe());
  if (verdict.outcome == Outcome::delivered) return std::nullopt;
  return printable(sink.destination->secrets.mask(verdict.account()), 1 * KiB);
}

void allow_many_connections() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

}  // namespace

void serve(const Overrides& overrides) {
  const Config config = load_config(overrides);
  log::set_level(config.log_level);
  allow_many_connections();
  // Blocked before any thread starts, so that only this one takes them.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  auto agent = std::make_unique<Agent>(config);
  for (const auto& sink : config.sinks) log::info("{}", describe(sink));
  log::info("outboxd {} is ready: ingest on {}, admin on {}, data in {}", OUTBOXD_VERSION,
            agent->ingest_address().text(), agent->admin_address().text(), config.data_dir.native());
  for (int number = 0; sigwait(&signals, &number) == 0 && number == SIGHUP;) agent->start_reload();

  log::info("stopping: finishing what is in flight");
  const auto deadline = system_clock().monotonic() + shutdown_time_max;
  const auto stopped = std::async(std::launch::async, [&] { agent.reset(); });
  while (stopped.wait_for(50ms) != std::future_status::ready) {
    const timespec no_wait{};
    const int number = sigtimedwait(&signals, nullptr, &no_wait);
    if (number != SIGTERM && number != SIGINT && system_clock().monotonic() < deadline) continue;
    // All that was acknowledged is on disk, so a hung filesystem or an impatient operator need not be waited for.
    log::warning("stopping now; what was in flight will be sent again");
    std::_Exit(0);
  }
  log::info("stopped");
}

void check(const Overrides& overrides, bool probes, bool as_json) {
  const Config config = load_config(overrides);
  const auto say = [&](const std::string& line) {
    if (!as_json) fmt::print("{}\n", line);
  };
  say(fmt::format("The configuration is valid.\ningest on {}, admin on {}, data in {}", config.listen.text(),
                  config.admin_listen.text(), config.data_dir.native()));
  std::string report;
  json::Writer json(report);
  json.begin_object().key("valid").raw("true").member("data_dir", config.data_dir.native());
  json.member("ingest", config.listen.text()).member("admin", config.admin_listen.text()).key("sinks").begin_object();
  std::size_t failures = 0;
  for (const auto& sink : config.sinks) {
    say(describe(sink));
    std::string outcome;
    if (probes && sink.destination) {
      const auto failure = probe(sink);
      say(failure ? "  probe: FAILED: " + *failure : "  probe: ok");
      outcome = failure.value_or("ok");
      failures += failure ? 1 : 0;
    }
    json.key(sink.policy.name).begin_object().key("topics").begin_array();
    for (const std::string& glob : sink.policy.topics) json.value(glob);
    json.end_array().member_or_null("destination", sink.destination ? sink.destination->describe() : "");
    json.member_or_null("probe", outcome).end_object();
  }
  json.end_object().end_object();
  if (as_json) fmt::print("{}\n", report);
  if (failures > 0) throw std::runtime_error(fmt::format("{} sink(s) failed the probe", failures));
}

}  // namespace outbox::app
