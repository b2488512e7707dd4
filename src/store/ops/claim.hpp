#pragma once

#include "store/requests.hpp"
#include "store/tables.hpp"

namespace outbox::store {

// Leases the sink's next messages, as far as its health, pace and linger allow. If the batch is empty,
// `sink.claimable_at` says when to ask again.
Batch claim(Tables& tables, Sink& sink, const Claim& request);

}  // namespace outbox::store
