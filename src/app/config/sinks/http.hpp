#pragma once

#include "app/config/section.hpp"
#include "http/client/options.hpp"

namespace outbox::app {

// For every type of sink that speaks HTTP. A key that is absent leaves its part of `client` alone.
void read_tls_and_proxy(Section& section, http::ClientOptions& client);
void read_url(Section& section, std::string_view key, std::string& url);

}  // namespace outbox::app
