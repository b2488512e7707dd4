#include "loadgen/protocol.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "loadgen/http.hpp"
#include "loadgen/text.hpp"

namespace loadgen {
namespace {

/// The fixed text that opens a request, formatted once for each topic.
class Openings {
 public:
  void add(std::string opening) { openings_.push_back(std::move(opening)); }
  const std::string& next() { return openings_[turn_++ % openings_.size()]; }

 private:
  std::vector<std::string> openings_;
  std::size_t turn_ = 0;
};

class HttpProtocol final : public Protocol {
 public:
  HttpProtocol(const EventSource& events, const RequestOptions& options, std::string_view host)
      : events_(events), json_lines_(options.json_lines), idempotency_keys_(options.idempotency_keys) {
    std::string headers = fmt::format("Host: {}\r\nContent-Type: {}\r\n", host, content_type());
    for (const std::string& header : options.headers) headers += header + "\r\n";
    for (const std::string& topic : options.topics) {
      openings_.add(fmt::format("POST /ingest/{} HTTP/1.1\r\n{}Content-Length: ", topic, headers));
    }
  }

  void append_request(Batch batch, std::string& out) override {
    const fmt::format_int body_size(batch.count * (events_.shape().size + (json_lines_ ? 1 : 0)));
    out += openings_.next();
    out.append(body_size.data(), body_size.size());
    if (idempotency_keys_) {
      out += "\r\nIdempotency-Key: ";
      events_.append_trace(batch.first, out);
    }
    out += "\r\n\r\n";
    for (std::uint64_t number = batch.first; number < batch.end(); ++number) {
      events_.append(number, out);
      if (json_lines_) out += '\n';
    }
  }

  std::optional<Reply> parse_reply(Batch /*batch*/, std::string_view input) const override {
    const auto response = parse_http(input);
    if (!response || !response->body) return std::nullopt;
    return Reply{classify(*response), response->size, *response->body, response->closes};
  }

 private:
  std::string_view content_type() const {
    if (events_.shape().kind == PayloadKind::random) return "application/octet-stream";
    return json_lines_ ? "application/x-ndjson" : "application/json";
  }

  static Outcome classify(const HttpMessage& response) {
    const int status = response.status();
    if (status == 202) return Outcome::acknowledged;
    if (status == 503 && response.body->find("store_failed") == std::string_view::npos) return Outcome::refused;
    if (status >= 500) return Outcome::in_doubt;
    throw std::runtime_error(
        fmt::format("the server answered {}: {}", excerpt(response.start_line), excerpt(*response.body)));
  }

  const EventSource& events_;
  bool json_lines_;
  bool idempotency_keys_;
  Openings openings_;
};

class RedisProtocol final : public Protocol {
 public:
  RedisProtocol(const EventSource& events, const RequestOptions& options) : events_(events) {
    for (const std::string& topic : options.topics) {
      openings_.add(fmt::format("*5\r\n$4\r\nXADD\r\n${}\r\n{}\r\n$1\r\n*\r\n$4\r\ndata\r\n${}\r\n", topic.size(),
                                topic, events.shape().size));
    }
  }

  void append_request(Batch batch, std::string& out) override {
    const std::string& opening = openings_.next();
    for (std::uint64_t number = batch.first; number < batch.end(); ++number) {
      out += opening;
      events_.append(number, out);
      out += "\r\n";
    }
  }

  // Each command is answered by two lines: the length of the new entry's id, and the id.
  std::optional<Reply> parse_reply(Batch batch, std::string_view input) const override {
    std::string_view rest = input;
    for (std::uint64_t answered = 0; answered < batch.count; ++answered) {
      const auto length = take_line(rest);
      if (!length) return std::nullopt;
      if (!length->starts_with('$')) throw std::runtime_error("Redis answered " + excerpt(*length));
      if (!take_line(rest)) return std::nullopt;
    }
    return Reply{.size = input.size() - rest.size()};
  }

 private:
  const EventSource& events_;
  Openings openings_;
};

}  // namespace

std::unique_ptr<Protocol> make_http_protocol(const EventSource& events, const RequestOptions& options,
                                             std::string_view host) {
  return std::make_unique<HttpProtocol>(events, options, host);
}

std::unique_ptr<Protocol> make_redis_protocol(const EventSource& events, const RequestOptions& options) {
  return std::make_unique<RedisProtocol>(events, options);
}

}  // namespace loadgen
