#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "loadgen/agent.hpp"
#include "loadgen/events.hpp"
#include "loadgen/producer.hpp"
#include "loadgen/protocol.hpp"
#include "loadgen/receiver.hpp"
#include "loadgen/report.hpp"

namespace loadgen {

struct Options {
  std::string scenario;
  std::uint64_t seed = 0;
  Duration timeout = std::chrono::seconds(30);  ///< The longest wait for any kind of progress.

  std::optional<Url> url;  ///< Without it, an agent is started.
  AgentOptions agent;
  EventShape shape;
  RequestOptions requests;
  LoadOptions load;
  ReceiverOptions receiver;
  std::vector<Budget> budgets;

  bool sink_up = true;   ///< stress
  bool restart = false;  ///< outage
  std::uint64_t kills = 10;
  Duration kill_within = std::chrono::milliseconds(500);
};

}  // namespace loadgen
