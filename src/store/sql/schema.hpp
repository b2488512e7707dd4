#pragma once

#include "store/sql/database.hpp"

namespace outbox::store {

inline constexpr std::int64_t application_id = 0x4F424F58;  // "OBOX"
inline constexpr std::int64_t format_version = 1;

// Creates the tables in a new file, or checks that an existing one is ours and not newer. On return, all that the
// file holds is synced.
void prepare_schema(Database& database);

}  // namespace outbox::store
