#pragma once

#include <span>

#include "store/tables.hpp"
#include "store/views.hpp"

namespace outbox::store {

// Makes dead letters of a row that is not in the table. If it has a key, it blocks that key.
void bury(Tables& tables, Sink& sink, Work row, std::string_view dead_class);
void bury_corrupt(Tables& tables, Sink& sink, Work row);

// A requeued message starts afresh, with no attempts and its age at zero.
Change requeue(Tables& tables, Sink& sink, std::span<const MessageId> ids);
Change requeue(Tables& tables, Sink& sink, const Filter& filter, Position start);
Change delete_dead(Tables& tables, Sink& sink, std::span<const MessageId> ids);

// For a sink whose `ordered_on_dead` has become "skip".
void unblock_keys(Tables& tables, Sink& sink);

}  // namespace outbox::store
