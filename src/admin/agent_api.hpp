#pragma once

#include "admin/call.hpp"

// What an operator does to the running agent.
namespace outbox::admin {

Task<> reload(Call& call);
Task<> drain(Call& call);

}  // namespace outbox::admin
