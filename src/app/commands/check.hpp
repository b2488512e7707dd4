#pragma once

#include "app/config/config.hpp"

namespace outbox::app {

// Says what a configuration amounts to, or throws what is wrong with it. A probe also tries each sink.
void check(const Overrides& overrides, bool probes, bool as_json);

}  // namespace outbox::app
