#pragma once

#include "ingest/directives.hpp"
#include "store/requests.hpp"

namespace outbox::ingest {

// Turns a request into its messages, taking its body, or refuses all of it. Payloads keep the bytes that were sent.
store::Append parse(http::Request& request, const Directives& directives, const Options& options,
                    std::uint64_t store_seed);

}  // namespace outbox::ingest
