#pragma once

#include "admin/call.hpp"

// What operators do with messages and sinks.
namespace outbox::admin {

Task<> show_message(Call& call);
Task<> list_waiting(Call& call);
Task<> list_dead(Call& call);
Task<> requeue_dead(Call& call);
Task<> delete_dead(Call& call);

Task<> pause(Call& call);
Task<> resume(Call& call);
Task<> retry_now(Call& call);

}  // namespace outbox::admin
