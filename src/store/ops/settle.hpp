#pragma once

#include <span>

#include "store/requests.hpp"
#include "store/tables.hpp"

// The ends of a lease. Every type of sink comes through here, so the four outcomes are handled once.
namespace outbox::store {

// A message that the report's token does not hold is stale, and nothing changes for it.
void settle(Tables& tables, Sink& sink, const Report& report, Settlement& settlement);

void extend(Tables& tables, Sink& sink, std::uint64_t lease_token, std::span<const MessageId> ids, Renewal& renewal);

// An expired lease is a failed attempt.
void expire_leases(Tables& tables, Sink& sink);

// What this agent's own publishers had in flight when it last stopped is due at once.
void release_abandoned_leases(Tables& tables, Sink& sink);

}  // namespace outbox::store
