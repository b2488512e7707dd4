#pragma once

#include "core/refusal.hpp"
#include "store/tables.hpp"

namespace outbox::store {

// Finds room for routed messages, giving up history and droppable topics if it must, or throws the refusal.
void admit(Tables& tables, const Messages& messages);

// The refusal that an ordinary request of this priority would meet just now, if any.
std::optional<Refusal> capacity_refusal(Tables& tables, Priority priority);

}  // namespace outbox::store
