#pragma once

#include <memory>

#include "deliver/sinks/postgres/patience.hpp"

struct pg_conn;

namespace outbox::deliver::postgres {

using Link = std::unique_ptr<pg_conn, void (*)(pg_conn*)>;

// Logs in at the first of the URL's hosts and addresses that lets it. Throws a Failure if none does.
Link dial(const std::string& url, Patience patience);

}  // namespace outbox::deliver::postgres
