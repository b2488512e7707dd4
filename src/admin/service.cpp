#include "admin/service.hpp"

#include "admin/metrics.hpp"
#include "admin/page.hpp"
#include "admin/routes.hpp"
#include "core/crypto.hpp"
#include "http/percent.hpp"
#include "http/server/health.hpp"
#include "http/server/tokens.hpp"

namespace outbox::admin {
namespace {

constexpr std::size_t body_size_max = 16 * MiB;

std::pair<const Route&, std::string_view> find_route(const http::Request& request) {
  for (const Route& route : routes()) {
    const auto subject = route.match(request.path());
    if (!subject) continue;
    request.require_method(route.method);
    return {route, *subject};
  }
  throw Refusal(Code::not_found, "there is no such path in the admin API");
}

bool is_open(std::string_view path) { return std::ranges::count(open_paths, path) != 0 || is_page_file(path); }

// The sink's name, if `path` is one that its workers use.
std::optional<std::string> sink_of_worker_route(std::string_view path) {
  for (const Route& route : routes()) {
    if (const auto sink = route.match(path); sink && route.is_for_workers) return http::percent_decode(*sink);
  }
  return std::nullopt;
}

}  // namespace

void Service::configure(Options options) {
  options_ = std::make_shared<const Options>(std::move(options));
  // Under another type, a lease that a worker got would never run out.
  for (const auto& [claim, request] : open_claims_) {
    const auto sink = std::ranges::find(options_->sinks, claim->sink, &SinkPolicy::name);
    if (sink == options_->sinks.end() || !sink->is_pull() || !is_authorized(*request)) store_.abandon(*claim);
  }
}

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

bool Service::is_authorized(const http::Request& request) const {
  const auto token = http::bearer_token(request);
  if (!token.empty() && equals_secret(token, options_->token)) return true;
  const auto sink = sink_of_worker_route(request.path());
  const auto own = sink ? options_->worker_tokens.find(*sink) : options_->worker_tokens.end();
  return own != options_->worker_tokens.end() && http::is_one_of(token, own->second);
}

void Service::authorize(const http::Request& request) const {
  if (is_authorized(request)) return;
  if (!request.header("authorization")) request.refuse_if_from_web_page();
  throw Refusal(Code::unauthorized,
                sink_of_worker_route(request.path())
                    ? "this needs 'Authorization: Bearer' and one of the sink's tokens, or the admin token"
                    : "this needs 'Authorization: Bearer' and the admin token; see admin.token in the data directory");
}

Task<> Service::handle(http::Request& request, http::Response& response) {
  if (request.path() == "/metrics") {
    const IngestProbe ingest = co_await agent_.collect_ingest();
    const store::Status status = co_await store_.run(std::mem_fn(&store::Engine::status));
    response.content_type = "text/plain; version=0.0.4; charset=utf-8";
    response.body = render_metrics(ingest, agent_.is_draining(), status);
  } else if (is_page_file(request.path())) {
    serve_page_file(request.path(), response);
  } else if (is_open(request.path())) {
    http::report_ok(response);
  } else {
    // Again, for a reload may have come while the body did.
    authorize(request);
    const auto [route, subject] = find_route(request);
    const auto options = options_;
    Call call{store_, options->sinks, request, http::percent_decode(subject), json::Writer(response.body),
              agent_, open_claims_};
    co_await route.handle(call);
  }
}

}  // namespace outbox::admin
