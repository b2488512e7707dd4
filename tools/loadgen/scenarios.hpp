#pragma once

#include <string>

#include "loadgen/options.hpp"
#include "loadgen/report.hpp"

namespace loadgen {

struct Results {
  Report report;
  std::string agent_log_tail;
};

/// Runs the scenario and judges it. Whatever goes wrong becomes a problem in the report, and nothing is left behind.
Results run_scenario(const Options& options);

}  // namespace loadgen
