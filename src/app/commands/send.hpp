#pragma once

#include "app/commands/remote.hpp"

namespace outbox::app {

struct SendOptions {
  Target target;
  std::string file;  // "-" for standard input
  std::string topic = "default";
  std::string retry_for = "5m";
  bool as_json = false;
};

// Posts JSON Lines, or an export, in batches. Each has an Idempotency-Key, so one whose fate is unknown can safely go
// again.
void send(const SendOptions& options);

}  // namespace outbox::app
