#pragma once

#include "store/sql/database.hpp"

namespace outbox::store {

// Creates the tables in a new file, or checks that an existing one is ours and not newer. On return, all that the
// file holds is synced.
void prepare_schema(Database& database);

}  // namespace outbox::store
