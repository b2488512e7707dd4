#pragma once

#include "app/config/config.hpp"

namespace outbox::app {

// Runs the agent until SIGTERM or SIGINT. SIGHUP reloads its configuration.
void serve(const Overrides& overrides);

}  // namespace outbox::app
