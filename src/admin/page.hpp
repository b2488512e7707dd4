#pragma once

#include "http/server/response.hpp"

// The files that the admin listener serves to anyone. They hold no data.
namespace outbox::admin {

bool is_page_file(std::string_view path);
void serve_page_file(std::string_view path, http::Response& response);

}  // namespace outbox::admin
