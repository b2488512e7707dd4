#pragma once

#include "store/requests.hpp"
#include "store/tables.hpp"

namespace outbox::store {

// Routes the messages, finds room, drops duplicates and adds the rest to the log. A Refusal is thrown before any
// message is added.
void append(Tables& tables, Append& request, Receipt& receipt);

}  // namespace outbox::store
