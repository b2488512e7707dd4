#pragma once

#include "store/tables.hpp"

// The opt-in policies that give up undelivered messages. Leased messages are never dropped.
namespace outbox::store {

// For a sink's `max_backlog` with "drop_oldest", and for `keep_dead`.
Instant next_drop(const Tables& tables, const Sink& sink);
void drop_some(Tables& tables, Sink& sink);

// For topics with `when_full = "drop_oldest"`. False if no segment is left to look at.
bool drop_from_oldest_segment(Tables& tables);

}  // namespace outbox::store
