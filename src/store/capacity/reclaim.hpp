#pragma once

#include "store/tables.hpp"

// Removing messages from the log. A segment goes whole, or is repacked to its survivors. Each returns how many went.
namespace outbox::store {

// All that no sink has yet to do. Unless `insists`, a segment is repacked only if that gains enough.
std::size_t remove_history(Tables& tables, SegmentId segment, bool insists);
// Only those that were dropped, summarised or deleted for every sink, and so are not even history.
std::size_t remove_withdrawn(Tables& tables, SegmentId segment);

}  // namespace outbox::store
