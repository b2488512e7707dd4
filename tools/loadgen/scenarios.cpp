#include "loadgen/scenarios.hpp"

#include <algorithm>
#include <exception>
#include <functional>

#include <fmt/core.h>

#include "loadgen/random.hpp"
#include "loadgen/rig.hpp"

namespace loadgen {
namespace {

/// The share of a crash run's kills that are followed by another while the agent is starting up.
constexpr double interrupted_recovery_share = 0.2;

Duration time_of(const std::function<void()>& steps) {
  const Time began = Clock::now();
  steps();
  return Clock::now() - began;
}

void stress(Rig& rig, const Options& options) {
  if (options.sink_up) rig.bring_receiver_up();
  rig.start_agent();
  rig.start_load();
  rig.finish_load();
  if (options.sink_up) rig.drain();
}

void outage(Rig& rig, const Options& options, Report& report) {
  rig.start_agent();
  rig.start_load();
  rig.finish_load();
  if (options.restart) {
    rig.announce("restarting");
    rig.agent().kill();
    const Duration restart = time_of([&] {
      rig.start_agent();
      rig.send_one();
    });
    report.add("restart_ms", to_milliseconds(restart));
  }
  rig.bring_receiver_up();
  rig.drain();
}

void crash(Rig& rig, const Options& options, Report& report) {
  Random random(options.seed);
  const auto wait_up_to = [&](Duration limit) { rig.wait(from_seconds(to_seconds(limit) * random.fraction())); };

  rig.bring_receiver_up();
  const Duration start_up = time_of([&] { rig.start_agent(); });
  rig.start_load();
  rig.await_acknowledgement();

  Duration slowest_restart{};
  std::uint64_t recovery_kills = 0;
  for (std::uint64_t kill = 1; kill <= options.kills; ++kill) {
    rig.announce(fmt::format("kill {}/{}", kill, options.kills));
    wait_up_to(options.kill_within);
    rig.agent().kill();
    if (random.fraction() < interrupted_recovery_share) {
      rig.agent().start();
      wait_up_to(start_up);
      rig.agent().kill();
      ++recovery_kills;
    }
    const Duration restart = time_of([&] {
      rig.start_agent();
      rig.await_acknowledgement();
    });
    slowest_restart = std::max(slowest_restart, restart);
  }
  report.add("kills", options.kills);
  report.add("recovery_kills", recovery_kills);
  report.add("restart_ms", to_milliseconds(slowest_restart));

  rig.load().stop();
  rig.finish_load();
  rig.drain();
}

void describe(const Options& options, Report& report) {
  report.add("scenario", options.scenario);
  report.add("seed", options.seed);
  report.add("connections", options.load.connections);
  report.add("batch", options.load.batch);
  report.add("size", options.shape.size);
  report.add("sink", options.sink_up ? name_of(options.receiver.format) : "down");
}

}  // namespace

Results run_scenario(const Options& options) {
  Results results;
  Report& report = results.report;
  describe(options, report);

  std::optional<Rig> rig;
  try {
    rig.emplace(options, report);
    if (options.scenario == "stress") stress(*rig, options);
    if (options.scenario == "outage") outage(*rig, options, report);
    if (options.scenario == "crash") crash(*rig, options, report);
    rig->stop_agent();
  } catch (const std::exception& error) {
    report.add_problem(error.what());
  }
  if (rig) {
    rig->report_ledger();
    results.agent_log_tail = rig->agent_log_tail();
  }
  // The figures of a run that went wrong are partial, and missed budgets would only bury the cause.
  if (report.problems().empty()) {
    for (const Budget& budget : options.budgets) report.enforce(budget);
  }
  return results;
}

}  // namespace loadgen
