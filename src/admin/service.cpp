#include "admin/service.hpp"

#include <openssl/crypto.h>

#include "admin/messages_api.hpp"
#include "admin/page.hpp"
#include "admin/pull_api.hpp"
#include "admin/route.hpp"
#include "admin/status_api.hpp"
#include "http/percent.hpp"
#include "http/server/health.hpp"

namespace outbox::admin {
namespace {

constexpr std::size_t body_size_max = 16 * MiB;

constexpr auto routes = std::to_array<Route>({
    {"GET", "/v1/messages/*", show_message},
    {"GET", "/v1/sinks/*/messages", list_waiting},
    {"GET", "/v1/sinks/*/dead", list_dead},
    {"POST", "/v1/sinks/*/dead/requeue", requeue_dead},
    {"POST", "/v1/sinks/*/dead/delete", delete_dead},
    {"POST", "/v1/sinks/*/pause", pause},
    {"POST", "/v1/sinks/*/resume", resume},
    {"POST", "/v1/sinks/*/retry-now", retry_now},
    {"POST", "/v1/sinks/*/claim", claim},
    {"POST", "/v1/sinks/*/extend", extend},
    {"POST", "/v1/sinks/*/settle", settle},
});

// The subject, which may be empty, if `path` fits.
std::optional<std::string_view> match(std::string_view pattern, std::string_view path) {
  std::string_view subject;
  while (!pattern.empty() && !path.empty()) {
    const auto expected = take_until(pattern, '/');
    const auto actual = take_until(path, '/');
    if (expected == "*") subject = actual;
    if (expected != "*" && expected != actual) return std::nullopt;
  }
  return pattern.empty() && path.empty() ? std::optional(subject) : std::nullopt;
}

std::pair<const Route&, std::string_view> find_route(const http::Request& request) {
  for (const auto group : {std::span<const Route>(routes), storage_routes()}) {
    for (const Route& route : group) {
      const auto subject = match(route.path, request.path());
      if (!subject) continue;
      request.require_method(route.method);
      return {route, *subject};
    }
  }
  throw Refusal(Code::not_found, "there is no such path in the admin API");
}

bool is_open(std::string_view path) {
  return path == "/metrics" || path == "/health" || path == "/ready" || is_page_file(path);
}

}  // namespace

std::size_t Service::admit(const http::Request& request) {
  if (is_open(request.path())) {
    request.require_method("GET");
    return 0;
  }
  if (!request.path().starts_with("/v1/")) {
    throw Refusal(Code::not_found, "there is no such path; this is the admin listener, with /v1/status and /metrics");
  }
  authorize(request);
  find_route(request);
  return body_size_max;
}

void Service::authorize(const http::Request& request) const {
  auto credentials = request.header("authorization").value_or("");
  if (credentials.empty()) request.refuse_if_from_web_page();
  const bool is_bearer = equal_ignoring_case(take_until(credentials, ' '), "bearer");
  const auto token = trim(credentials);
  if (!is_bearer || token.size() != options_.token.size() ||
      CRYPTO_memcmp(token.data(), options_.token.data(), token.size()) != 0) {
    throw Refusal(Code::unauthorized,
                  "this needs 'Authorization: Bearer' and the admin token; see admin.token in the data directory");
  }
}

Task<> Service::handle(http::Request& request, http::Response& response) {
  if (request.path() == "/metrics") {
    const IngestProbe ingest = co_await options_.collect_ingest();
    const store::Status status = co_await store_.run(std::mem_fn(&store::Engine::status));
    response.content_type = "text/plain; version=0.0.4; charset=utf-8";
    response.body = render_metrics(ingest, status);
  } else if (is_page_file(request.path())) {
    serve_page_file(request.path(), response);
  } else if (is_open(request.path())) {
    http::report_ok(response);
  } else {
    const auto [route, subject] = find_route(request);
    Call call{store_, options_.sinks, request, http::percent_decode(subject), json::Writer(response.body)};
    co_await route.handle(call);
  }
}

}  // namespace outbox::admin
