#pragma once

#include "app/commands/operate.hpp"

// What in a status needs an operator, and what to do about it: whole lines, or nothing if all is well.
namespace outbox::app {

std::string agent_notes(const Operation& operation, Value status);
std::string sink_notes(const Operation& operation, Value status);

}  // namespace outbox::app
