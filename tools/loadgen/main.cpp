#include <cstdio>
#include <exception>

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "loadgen/command_line.hpp"
#include "loadgen/rig.hpp"
#include "loadgen/scenarios.hpp"

namespace {

void prepare_process() {
  loadgen::catch_interruptions();

  // By default the kernel may fire a timer 50 µs late, which a fixed-rate run would charge to the server.
  prctl(PR_SET_TIMERSLACK, 1);

  // Thousands of connections need more descriptors than the usual soft limit allows.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

int run(const loadgen::Options& options) {
  prepare_process();
  const auto [report, agent_log_tail] = loadgen::run_scenario(options);
  const bool failed = !report.problems().empty();
  if (failed && !agent_log_tail.empty()) fmt::print(stderr, "The agent's log ends:\n{}\n", agent_log_tail);
  for (const std::string& problem : report.problems()) fmt::print(stderr, "outbox-loadgen: {}\n", problem);
  fmt::print("{}\n", report.to_json());
  return failed ? 1 : 0;
}

}  // namespace

int main(int argc, char** argv) try {
  const auto parsed = loadgen::parse_command_line(argc, argv);
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
  return run(std::get<loadgen::Options>(parsed));
} catch (const std::exception& error) {
  std::fprintf(stderr, "outbox-loadgen: %s\n", error.what());
  return 1;
}
