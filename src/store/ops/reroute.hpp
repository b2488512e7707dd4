#pragma once

#include "store/tables.hpp"
#include "store/views.hpp"

// An operator's changes to what a sink is owed, each a bounded step from `start`.
namespace outbox::store {

// Queues the sink's delivered history again.
Change replay(Tables& tables, Sink& sink, const Replay& which, Position start);
// Hands the backlog and the dead letters to another sink. What that sink was routed anyway is not sent to it twice.
Change move(Tables& tables, Sink& from, Sink& to, Position start, HeldKeys& held);
// Drops an orphaned sink's backlog and dead letters.
Change discard(Tables& tables, Sink& sink, Position start);

}  // namespace outbox::store
