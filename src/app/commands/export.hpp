#pragma once

#include "app/commands/remote.hpp"

namespace outbox::app {

// Prints the undelivered messages of a stopped agent, one to a line, in a form that `send` loads. Of `target`, only
// the configuration file and the data directory count.
void export_messages(const Target& target);

}  // namespace outbox::app
