#include <fmt/compile.h>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "deliver/bearer_client.hpp"
#include "deliver/formats.hpp"
#include "deliver/sinks/http/options.hpp"
#include "deliver/sinks/http/signature.hpp"
#include "http/percent.hpp"

namespace outbox::deliver {
namespace {

Outcome outcome_of(const http::Reply& reply, Format format) {
  if (reply.status / 100 == 2) return Outcome::delivered;
  switch (reply.status) {
    case 400:
    case 422:
    case 431:
      return Outcome::rejected;
    case 413:
      return reply.retry_after > Duration::zero() ? Outcome::unavailable : Outcome::rejected;
    case 415:
      // Only a single message's content type is its own.
      return format == Format::single ? Outcome::rejected : Outcome::unavailable;
    case 408:
    case 409:
    case 425:
      return Outcome::failed;
    default:
      // What is not known to be the messages' fault keeps them waiting, unharmed.
      return reply.status >= 500 && (reply.status < 502 || reply.status > 504) ? Outcome::failed : Outcome::unavailable;
  }
}

Verdict verdict_of(const http::Reply& reply, const HttpOptions& options) {
  if (reply.failure != http::Reply::Failure::none) return verdict_of_failure(reply);
  const auto configured = options.statuses.find(reply.status);
  const Outcome outcome = configured != options.statuses.end() ? configured->second : outcome_of(reply, options.format);
  if (outcome == Outcome::delivered) return {};
  return {
      .outcome = outcome,
      .error = fmt::format("HTTP {}{}", reply.status, reply.status / 100 == 3 ? " (redirects are not followed)" : ""),
      .reply = printable(reply.body, 1 * KiB),
      .retry_after = reply.retry_after,
      .sink_wide = reply.status == 407 || reply.status == 429 ||
                   (outcome == Outcome::unavailable && reply.retry_after > Duration::zero())};
}

// A control character would end the header, or start another.
std::string header_line(std::string_view name, std::string_view value) {
  if (trim(value).empty()) return std::string(name) + ';';  // libcurl's way to send an empty one
  std::string line;
  line.reserve(name.size() + 2 + value.size());
  line.append(name).append(": ");
  return std::ranges::any_of(value, is_control) ? line += http::percent_encode(value, is_control) : line += value;
}

// As the CloudEvents HTTP binding has it.
bool needs_event_escape(char c) { return c <= ' ' || c > '~' || c == '"' || c == '%'; }

// A kept header, in lower case, must not speak for this hop or for the agent.
bool may_pass_on(std::string_view name, const HttpOptions& options) {
  constexpr std::array ours{"authorization",
                            "connection",
                            "content-encoding",
                            "content-length",
                            "content-type",
                            "expect",
                            "host",
                            "idempotency-key",
                            "keep-alive",
                            "te",
                            "trailer",
                            "transfer-encoding",
                            "upgrade",
                            "user-agent"};
  return std::ranges::count(ours, name) == 0 && !name.starts_with("proxy-") && !name.starts_with("outbox-") &&
         !name.starts_with("ce-") && (!name.starts_with("webhook-") || options.signing_keys.empty());
}

TokenSource token_source(const std::optional<OAuth2Options>& oauth2) {
  if (!oauth2) return {};
  Form form = oauth2->parameters;
  form.emplace_back("grant_type", "client_credentials");
  std::vector<std::string> headers;
  if (oauth2->credentials_in_body) {
    form.emplace_back("client_id", oauth2->client_id);
    form.emplace_back("client_secret", oauth2->client_secret);
  } else {
    // RFC 6749 has both form-encoded before they are joined.
    append_base64(headers.emplace_back("Authorization: Basic "),
                  http::percent_encode(oauth2->client_id) + ':' + http::percent_encode(oauth2->client_secret));
  }
  return {[url = oauth2->token_url, form, headers](TokenClients& clients) {
            return request_token(clients.usual, url, form, headers);
          },
          oauth2->client};
}

// The same for the same messages, and another once a batch is regrouped.
std::string webhook_id(Format format, std::span<const Parcel> parcels) {
  if (format == Format::single) return idempotency_key(parcels.front().ticket);
  Hash128 sum;
  std::string id;
  for (const Parcel& parcel : parcels) {
    id.clear();
    parcel.ticket.id.append_to(id);
    const Hash128 hash = hash128(id, parcel.ticket.replay);
    sum = {sum.low + hash.low, sum.high + hash.high};
  }
  return fmt::format("batch_{:016x}{:016x}", sum.high, sum.low);
}

class HttpDriver final : public Driver {
 public:
  HttpDriver(Executor shard, HttpOptions options)
      : shard_(shard), options_(std::move(options)), client_(shard, options_.client, token_source(options_.oauth2)) {}

  Batching batching() const override { return options_.format == Format::single ? Batching::none : Batching::together; }
  std::optional<std::string> objection(const Parcel& parcel) const override {
    return format_objection(options_.format, parcel);
  }
  void abort() override { client_.abort(); }

  Task<Results> send(std::span<const Parcel> parcels) override {
    http::Call call;
    call.url = options_.url;
    std::string encoded;
    if (options_.format == Format::single) {
      describe(parcels.front(), call.headers);
    } else if (options_.format == Format::ndjson) {
      encoded = encode_lines(options_.format, parcels);
      add(call.headers, "Content-Type", "application/x-ndjson");
    } else {
      encoded = encode_array(options_.format, parcels);
      add(call.headers, "Content-Type",
          options_.format == Format::cloudevents ? "application/cloudevents-batch+json" : "application/json");
    }
    call.body = options_.format == Format::single ? parcels.front().payload : encoded;
    for (const auto& [name, value] : options_.headers) call.headers.push_back(header_line(name, value));
    if (!options_.signing_keys.empty()) {
      sign_webhook(options_.signing_keys, webhook_id(options_.format, parcels), system_clock().wall(), *call.body,
                   call.headers);
    }
    if (options_.compression != Compression::none) {
      encoded = co_await compress(*call.body);
      call.body = encoded;
      call.headers.push_back(header_line("Content-Encoding", name_of(options_.compression)));
    }
    const http::Reply reply = co_await client_.send(call);
    co_return for_all(verdict_of(reply, options_));
  }

  Task<Verdict> probe() override { return client_.probe(options_.url); }

 private:
  Task<std::string> compress(std::string_view body) {
    const auto compressor = make_compressor(options_.compression, body);
    while (compressor->advance()) co_await asio::post(shard_, use_task);
    co_return std::move(compressor->output);
  }

  // A configured header replaces ours.
  void add(std::vector<std::string>& headers, std::string_view name, std::string_view value) const {
    const auto is_same = [&](const auto& configured) { return equal_ignoring_case(configured.first, name); };
    if (std::ranges::none_of(options_.headers, is_same)) headers.push_back(header_line(name, value));
  }

  void describe(const Parcel& parcel, std::vector<std::string>& headers) const {
    const Envelope& envelope = parcel.envelope;
    const auto id = parcel.ticket.id.text();
    const auto key = parcel.ticket.replay == 0 ? id : idempotency_key(parcel.ticket);
    headers.reserve(8);
    add(headers, "Content-Type",
        envelope.content_type.empty() ? "application/octet-stream" : std::string_view(envelope.content_type));
    add(headers, "Outbox-Message-Id", id);
    add(headers, "Outbox-Topic", envelope.topic);
    add(headers, "Outbox-Attempt", std::to_string(parcel.ticket.attempt));
    add(headers, "Idempotency-Key", key);
    if (!parcel.ordering_key.empty()) add(headers, "Outbox-Ordering-Key", parcel.ordering_key);
    if (parcel.record.sequence != 0) add(headers, "Outbox-Sequence", std::to_string(parcel.record.sequence));
    for (const Attribute& attribute : envelope.attributes) {
      if (attribute.kind == Attribute::Kind::meta) {
        add(headers, "Outbox-Meta-" + attribute.name, attribute.value);
      } else if (attribute.kind == Attribute::Kind::header) {
        if (may_pass_on(attribute.name, options_)) add(headers, attribute.name, attribute.value);
      } else if (!is_superseded(attribute, parcel.ticket)) {
        // An event goes on as it came, in binary mode.
        if (attribute.name == "id") {
          add(headers, "ce-specversion", "1.0");
          if (parcel.ticket.replay != 0) add(headers, fmt::format("ce-{}", replay_extension), key);
          if (!parcel.ordering_key.empty())
            add(headers, "ce-partitionkey", http::percent_encode(parcel.ordering_key, needs_event_escape));
        }
        add(headers, "ce-" + attribute.name, http::percent_encode(attribute.value, needs_event_escape));
      }
    }
  }

  Executor shard_;
  HttpOptions options_;
  BearerClient client_;
};

}  // namespace

std::unique_ptr<Driver> HttpOptions::make_driver(asio::io_context& shard, const SinkPolicy& policy) const {
  HttpOptions options = *this;
  options.client.timeout = policy.timeout;
  return std::make_unique<HttpDriver>(shard.get_executor(), std::move(options));
}

}  // namespace outbox::deliver
