#include "app/commands/serve.hpp"

#include <csignal>
#include <future>

#include <sys/resource.h>

#include "app/agent.hpp"
#include "app/settings.hpp"

namespace outbox::app {
namespace {

// Short of the ten seconds after which service managers tend to kill.
constexpr Duration shutdown_time_max = 9500ms;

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

}  // namespace outbox::app
