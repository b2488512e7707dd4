#pragma once

#include "store/tables.hpp"
#include "store/views.hpp"

namespace outbox::store {

// Every sink that is configured or has messages left. Writes nothing, and costs the same at any backlog.
std::vector<SinkStatus> sink_statuses(Tables& tables);

// Refuses an id that is not, or no longer, stored.
MessageView look_up(Tables& tables, const MessageId& id);

// Oldest first. The page may be short of `limit` even though there is more.
Page list(Tables& tables, Sink& sink, const Filter& filter, Position start, std::size_t limit);

}  // namespace outbox::store
