#include "app/commands/remote.hpp"

#include <fmt/ranges.h>

#include "app/config/config.hpp"
#include "app/data_dir.hpp"
#include "core/json/validate.hpp"
#include "core/json/writer.hpp"
#include "http/client/client.hpp"

namespace outbox::app {
namespace {

Answer failure(unsigned status, const std::string& sentence) {
  Answer answer{status};
  json::Writer(answer.body).begin_object().member("error", sentence).end_object();
  return answer;
}

}  // namespace

std::string Value::text(std::size_t size_max) const {
  std::string scratch;
  return *this ? printable(json::text_of(json_, scratch), size_max) : "";
}

double Value::number() const { return std::strtod(std::string(json_).c_str(), nullptr); }

std::vector<std::pair<std::string, Value>> Value::children() const {
  std::vector<std::pair<std::string, Value>> all;
  if (!json::is_object(json_) && !json::is_array(json_)) return all;
  for (json::Children each(json_); each.next();)
    all.emplace_back(each.name.empty() ? "" : Value(each.name).text(), Value(each.value));
  return all;
}

struct Remote::Connection {
  explicit Connection(http::ClientOptions options) : client(loop.get_executor(), std::move(options)) {}

  asio::io_context loop{1};
  http::Client client;
};

Remote::Remote(const Target& target, Listener listener, Duration patience) : url_(target.url), token_(target.token) {
  http::ClientOptions options{.timeout = patience,
                              .reply_size_max = 1 * GiB,
                              .ca_file = target.ca_file,
                              .cert_file = target.cert_file,
                              .key_file = target.key_file,
                              .proxy = ""};
  if (token_.empty() && listener == Listener::ingest) token_ = load_ingest_token(target.config_file);
  // The data directory's token goes only to the agent that is found through it, unless both are named.
  if (url_.empty() || (token_.empty() && !target.data_dir.empty())) {
    const Config config =
        load_location(target.config_file, target.data_dir, token_.empty() && listener == Listener::admin);
    const DataDir data_dir(config.data_dir);
    if (url_.empty()) {
      find_url_ = [=] {
        return data_dir.read(listener == Listener::ingest ? DataDir::ingest_url_file : DataDir::admin_url_file);
      };
      url_ = find_url_();
      options.pinned_key =
          data_dir.read(listener == Listener::ingest ? DataDir::ingest_pin_file : DataDir::admin_pin_file);
    }
    if (url_.empty()) {
      throw std::runtime_error(
          fmt::format("no agent is running on {}; start one with `outboxd serve`, or pass --data-dir or --url",
                      config.data_dir.native()));
    }
    if (token_.empty() && listener == Listener::admin) {
      token_ = config.admin_token.empty() ? data_dir.read(DataDir::token_file) : config.admin_token;
    }
  }
  if (url_.find("://") == std::string::npos) url_.insert(0, "http://");
  while (url_.ends_with('/')) url_.pop_back();
  if (!http::is_http_url(url_)) throw UsageError("--url must be an http:// or https:// URL");
  connection_ = std::make_unique<Connection>(std::move(options));
}

Remote::~Remote() = default;

Answer Remote::call(const std::string& path, std::optional<std::string_view> body, std::vector<std::string> headers) {
  // The agent may have been restarted on another port.
  if (auto current = find_url_ ? find_url_() : ""; !current.empty()) url_ = std::move(current);
  const auto url = url_ + path;
  if (!token_.empty()) headers.push_back("Authorization: Bearer " + printable(token_, 8 * KiB));
  const http::Call call{url, std::move(headers), body};
  http::Reply reply = run_here(connection_->loop, connection_->client.send(call));
  if (reply.failure != http::Reply::Failure::none) {
    return failure(0, fmt::format("no answer from the agent at {}: {}", origin(), reply.error));
  }
  constexpr std::size_t levels_around_payloads = 3;
  if (json::scan(reply.body, levels_around_payloads) || !json::is_object(reply.body)) {
    return failure(reply.status / 100 == 2 ? 0 : reply.status,
                   fmt::format("{} answered HTTP {}, but not as an outboxd would", origin(), reply.status));
  }
  return {reply.status, std::move(reply.body)};
}

std::string Remote::get(const std::string& path) { return body_or_fail(call(path, std::nullopt)); }

std::string Remote::post(const std::string& path, std::string_view body) {
  return body_or_fail(call(path, body, {"Content-Type: application/json"}));
}

std::string Remote::origin() const { return http::origin_of(url_); }

std::string Remote::body_or_fail(Answer answer) {
  if (!answer.is_success()) fail(answer);
  return std::move(answer.body);
}

void Remote::fail(const Answer& answer) {
  const auto advice = advice_on(answer);
  throw std::runtime_error(answer.value()["error"].text() + (advice.empty() ? "" : "\n") + advice);
}

std::string Remote::advice_on(const Answer& answer) {
  const auto says = [&](std::string_view words) { return answer.body.find(words) != std::string::npos; };
  if (answer.status == 0 && says("certificate")) {
    return "Name the agent's authority with --ca, a host that its certificate covers with --url, and any client "
           "certificate with --cert and --key.";
  }
  if (answer.status == 0) return "Check that the agent is running, and that --data-dir or --url leads to it.";
  if (answer.status == 401) return "Give it with --token or OUTBOXD_TOKEN, or name the agent's --data-dir.";
  if (answer.status == 404 && says("no sink")) {
    const Answer status = call("/v1/status", std::nullopt);
    std::vector<std::string> names;
    for (const auto& sink : status.value()["sinks"].children()) names.push_back(sink.first);
    return fmt::format("The sinks are: {}", fmt::join(names, ", "));
  }
  return "";
}

}  // namespace outbox::app
