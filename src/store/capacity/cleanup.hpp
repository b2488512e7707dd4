#pragma once

#include "store/tables.hpp"

// Giving room back. A step of any kind takes a few milliseconds, so that ingest never waits long.
namespace outbox::store {

// When `run_chores` next has work.
Instant next_chore(Tables& tables);
// One step of each kind that is due: retention, eviction under pressure, the opt-in policies, shrinking the file.
void run_chores(Tables& tables);

// Removes one segment's dropped messages or else, if that is allowed, its delivered ones. False if there are none.
bool reclaim_some_room(Tables& tables);

// One step of removing the history that was settled by `until`.
Change purge(Tables& tables, Instant until);

}  // namespace outbox::store
