#pragma once

#include "store/tables.hpp"
#include "store/views.hpp"

namespace outbox::store {

// Writes nothing, and costs the same at any backlog. Leaves out what only the engine knows.
Status storage_status(Tables& tables);

}  // namespace outbox::store
