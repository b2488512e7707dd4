#include "admin/page.hpp"

namespace outbox::admin {

bool is_page_file(std::string_view path) { return path == "/"; }

void serve_page_file(std::string_view /*path*/, http::Response& response) {
  response.content_type = "text/plain";
  response.body = "This is outboxd's admin listener, with /v1/status and /metrics.\n";
}

}  // namespace outbox::admin
