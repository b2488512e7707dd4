#include "ingest/service.hpp"

#include "http/server/health.hpp"
#include "ingest/content_encoding.hpp"
#include "ingest/parse.hpp"

namespace outbox::ingest {
namespace {

struct AppendJob final : store::Job {
  explicit AppendJob(store::Append parsed) : append(std::move(parsed)) {
    bytes = append.messages.bytes.size() + 1;
    receipt.ids.reserve(append.messages.size());
  }
  void run(store::Engine& engine) override { engine.append(append, receipt); }

  store::Append append;
  store::Receipt receipt;
};

bool is_ingest(std::string_view path) { return path == "/ingest" || path.starts_with("/ingest/"); }

void write_receipt(const store::Receipt& receipt, bool is_batch, std::string& body) {
  const auto accepted = receipt.ids.size() - receipt.duplicates;
  body.reserve(80 + receipt.ids.size() * (MessageId::text_size + 3));
  json::Writer json(body);
  json.begin_object().member("status", is_batch || accepted > 0 ? "queued" : "duplicate");
  if (is_batch) {
    json.member("accepted", accepted).member("duplicates", receipt.duplicates).key("message_ids").begin_array();
    for (const MessageId& id : receipt.ids) json.value(id);
    json.end_array();
  } else {
    json.member("message_id", receipt.ids.front());
  }
  json.end_object();
}

}  // namespace

void Service::configure(const Options& options) {
  options_ = options;
  gate_ = Gate(options_);
}

std::size_t Service::admit(const http::Request& request) {
  const auto path = request.path();
  const auto* const endpoint = std::ranges::find_if(endpoints, [&](const http::Endpoint& each) {
    return each.path.ends_with('*') ? path.starts_with(each.path.substr(0, each.path.size() - 1)) : path == each.path;
  });
  if (endpoint == endpoints.end())
    throw Refusal(Code::not_found, "there is no such path; POST messages to /ingest or /ingest/{topic}");
  // A browser's preflight is told the real reason.
  if (is_ingest(path) && request.method != endpoint->method) request.refuse_if_from_web_page();
  request.require_method(endpoint->method);
  if (!is_ingest(path)) return 0;

  if (const Admission admission = gate_.admit(request); admission.signature) {
    admission.signature->require_fresh(clock_.wall());
    request.is_unverified = true;
  }
  refuse_while_draining();
  const bool is_plain = content_encoding_of(request) == ContentEncoding::identity;
  // Working out whether the body is one message is worth it only if that could refuse it.
  const bool may_be_too_large =
      parse_count(request.header("content-length").value_or("")).value_or(SIZE_MAX) > options_.max_message_size;
  if (is_plain && may_be_too_large) {
    const auto kind = Directives(request).kind;
    if (kind == BodyKind::opaque || kind == BodyKind::json)
      return std::min(options_.max_message_size, options_.max_request_size);
  }
  return options_.max_request_size;
}

Task<> Service::handle(http::Request& request, http::Response& response) {
  return is_ingest(request.path()) ? accept(request, response) : report_health(request, response);
}

void Service::note_refusal(Code code, http::Response& response) {
  ++probe_.refusals[static_cast<std::size_t>(code)];
  // Some clients send a password only when they are asked for one.
  if (code == Code::unauthorized) response.extra_headers += "WWW-Authenticate: Basic realm=\"outboxd\"\r\n";
}

void Service::refuse_while_draining() const {
  if (draining_) throw Refusal(Code::shutting_down, "the agent is draining, and accepts no more messages");
}

// Asks the gate again, for a reload may have come while the body did.
Admission Service::authenticate(const http::Request& request) const {
  if (gate_.is_open()) return {};
  Admission admission = gate_.admit(request);
  if (admission.signature) admission.signature->require_match(request.body);
  return admission;
}

Task<> Service::accept(http::Request& request, http::Response& response) {
  const Admission admission = authenticate(request);
  request.is_unverified = false;
  refuse_while_draining();
  Directives directives(request);
  directives.is_authenticated = admission.has_token || admission.signature;
  // An event may not choose another topic than the one whose secret let it in.
  if (admission.signature) directives.topic = admission.signed_topic;
  AppendJob job(parse(request, directives, options_, store_.hash_seed()));
  co_await store_.submit(job);
  if (job.refusal) throw Refusal(*job.refusal);

  ++probe_.requests;
  probe_.messages += job.receipt.ids.size() - job.receipt.duplicates;
  probe_.duplicates += job.receipt.duplicates;
  for (const Record& record : job.append.messages.records) probe_.bytes += record.payload.size;
  response.status = 202;
  write_receipt(job.receipt, directives.is_batch(), response.body);
}

Task<> Service::report_health(const http::Request& request, http::Response& response) {
  if (request.path() == "/ready") {
    refuse_while_draining();
    co_await store_.run(std::mem_fn(&store::Engine::check_writable));
  }
  http::report_ok(response);
}

}  // namespace outbox::ingest
