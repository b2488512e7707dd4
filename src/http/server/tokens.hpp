#pragma once

#include "http/server/request.hpp"

namespace outbox::http {

// Each is empty if the request's Authorization header is absent, malformed or of another scheme.
std::string_view bearer_token(const Request& request);
std::string basic_password(const Request& request);

// In constant time.
bool is_one_of(std::string_view presented, const std::vector<std::string>& tokens);

}  // namespace outbox::http
