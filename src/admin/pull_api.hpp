#pragma once

#include "admin/call.hpp"

// What the workers of a pull sink do.
namespace outbox::admin {

Task<> claim(Call& call);
Task<> extend(Call& call);
Task<> settle(Call& call);

}  // namespace outbox::admin
