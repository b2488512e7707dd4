#pragma once

#include "ingest/builder.hpp"

// CloudEvents 1.0 over HTTP. An event that breaks the specification is refused as `invalid_event`.
namespace outbox::ingest {

// Binary mode: the attributes are the ce-* headers, and the body is the data.
Particulars read_event_headers(const http::Request& request, const Directives& directives);

// Structured mode. `event` is valid JSON; its data is added to `messages.bytes`.
std::pair<Particulars, Extent> read_event(std::string_view event, const Directives& directives, Messages& messages);

}  // namespace outbox::ingest
