#pragma once

#include "app/config/config.hpp"

namespace outbox::app {

// Runs the agent until SIGTERM or SIGINT.
void serve(const Overrides& overrides);
// Says what a configuration amounts to, or throws what is wrong with it. A probe also tries each sink.
void check(const Overrides& overrides, bool probes);

}  // namespace outbox::app
