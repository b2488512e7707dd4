#pragma once

#include "deliver/sinks/pubsub/credentials.hpp"
#include "deliver/tokens.hpp"

namespace outbox::deliver::pubsub {

TokenSource token_source(const Credentials& credentials, const http::ClientOptions& client);

}  // namespace outbox::deliver::pubsub
