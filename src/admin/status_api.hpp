#pragma once

#include "admin/call.hpp"

namespace outbox::admin {

Task<> show_status(Call& call);

}  // namespace outbox::admin
