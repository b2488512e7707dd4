#include "deliver/sinks/http_driver.hpp"

#include <fmt/compile.h>

#include "core/text.hpp"
#include "deliver/formats.hpp"
#include "http/client/client.hpp"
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

Verdict verdict_of(const http::Reply& reply, Format format) {
  using Failure = http::Reply::Failure;
  if (reply.failure == Failure::unreachable)
    return {.outcome = Outcome::unavailable, .error = reply.error, .sink_wide = true};
  if (reply.failure != Failure::none) {
    return {.outcome = Outcome::failed, .error = reply.error, .timed_out = reply.failure == Failure::timed_out};
  }
  const Outcome outcome = outcome_of(reply, format);
  if (outcome == Outcome::delivered) return {};
  return {
      .outcome = outcome,
      .error = fmt::format("HTTP {}{}", reply.status, reply.status / 100 == 3 ? " (redirects are not followed)" : ""),
      .reply = printable(reply.body, 1 * KiB),
      .retry_after = reply.retry_after,
      .sink_wide = reply.status == 429 || (outcome == Outcome::unavailable && reply.retry_after > Duration::zero())};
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

class HttpDriver final : public Driver {
 public:
  HttpDriver(Executor shard, HttpOptions options)
      : options_(std::move(options)), client_(std::move(shard), options_.client) {}

  bool sends_batches() const override { return options_.format != Format::single; }
  std::optional<std::string> objection(const Parcel& parcel) const override {
    return format_objection(options_.format, parcel);
  }
  void abort() override { client_.abort(); }

  Task<Verdict> send(std::span<const Parcel> parcels) override {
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
    call.body = sends_batches() ? encoded : parcels.front().payload;
    for (const auto& [name, value] : options_.headers) call.headers.push_back(header_line(name, value));
    const http::Reply reply = co_await client_.send(call);
    co_return verdict_of(reply, options_.format);
  }

 private:
  // A configured header replaces ours.
  void add(std::vector<std::string>& headers, std::string_view name, std::string_view value) const {
    const auto is_same = [&](const auto& configured) { return equal_ignoring_case(configured.first, name); };
    if (std::ranges::none_of(options_.headers, is_same)) headers.push_back(header_line(name, value));
  }

  void describe(const Parcel& parcel, std::vector<std::string>& headers) const {
    const Envelope& envelope = parcel.envelope;
    const auto id = parcel.ticket.id.text();
    headers.reserve(8);
    add(headers, "Content-Type",
        envelope.content_type.empty() ? "application/octet-stream" : std::string_view(envelope.content_type));
    add(headers, "Outbox-Message-Id", id);
    add(headers, "Outbox-Topic", envelope.topic);
    add(headers, "Outbox-Attempt", std::to_string(parcel.ticket.attempt));
    add(headers, "Idempotency-Key", id);
    if (!parcel.ordering_key.empty()) add(headers, "Outbox-Ordering-Key", parcel.ordering_key);
    if (parcel.record.sequence != 0) add(headers, "Outbox-Sequence", std::to_string(parcel.record.sequence));
    for (const Attribute& attribute : envelope.attributes) {
      if (attribute.kind == Attribute::Kind::meta) {
        add(headers, "Outbox-Meta-" + attribute.name, attribute.value);
      } else {
        // An event goes on as it came, in binary mode.
        if (attribute.name == "id") {
          add(headers, "ce-specversion", "1.0");
          if (!parcel.ordering_key.empty())
            add(headers, "ce-partitionkey", http::percent_encode(parcel.ordering_key, needs_event_escape));
        }
        add(headers, "ce-" + attribute.name, http::percent_encode(attribute.value, needs_event_escape));
      }
    }
  }

  HttpOptions options_;
  http::Client client_;
};

}  // namespace

std::unique_ptr<Driver> make_http_driver(Executor shard, HttpOptions options, Duration timeout) {
  options.client.timeout = timeout;
  return std::make_unique<HttpDriver>(std::move(shard), std::move(options));
}

}  // namespace outbox::deliver
