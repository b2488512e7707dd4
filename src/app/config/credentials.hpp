#pragma once

#include "app/config/section.hpp"

// Keys whose values are secret, so that no error repeats them.
namespace outbox::app {

std::string read_token(Section& section);
std::vector<std::string> read_tokens(Section& section);
// Empty if the variable is.
std::string token_from_environment(const char* variable);

// Decodes the secrets of Standard Webhooks.
std::vector<std::string> read_webhook_keys(Section& section, std::string_view key);

// A listener's `tls`, with its files loaded. None if it is absent.
std::shared_ptr<const http::TlsContext> read_listener_tls(Section& listener);

}  // namespace outbox::app
