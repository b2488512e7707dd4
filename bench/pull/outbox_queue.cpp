#include <iterator>
#include <stdexcept>

#include <fmt/core.h>
#include <simdjson.h>

#include "loadgen/http.hpp"
#include "loadgen/text.hpp"
#include "queue.hpp"

namespace pull {
namespace {

class OutboxQueue final : public Queue {
 public:
  OutboxQueue(std::string_view token, bool rejects)
      : token_(token), outcome_(rejects ? "rejected" : "delivered"), settled_list_(rejects ? "dead" : "delivered") {}

  void append_claim(std::uint64_t count, std::size_t worker, std::string& out) override {
    append_call("claim", fmt::format(R"({{"max":{},"worker":"{}"}})", count, worker), out);
  }

  std::optional<Reply> read_claim(std::string_view input, std::string& out) override {
    auto reply = read(input);
    if (!reply) return reply;
    results_ = R"({"results":[)";
    for (simdjson::ondemand::object message : document_["messages"]) {
      if (reply->messages++ > 0) results_ += ',';
      results_.append(R"({"id":")").append(std::string_view(message["id"]));
      results_.append(R"(","lease_token":")").append(std::string_view(message["lease_token"]));
      results_.append(R"(","outcome":")").append(outcome_).append("\"}");
      reply->payload_bytes += message["payload"].get_object().value().raw_json().value().size();
    }
    append_call("settle", results_.append("]}"), out);
    return reply;
  }

  std::optional<Reply> read_settlement(std::string_view input) override {
    auto reply = read(input);
    if (!reply) return reply;
    simdjson::ondemand::array ids = document_[settled_list_];
    reply->messages = ids.count_elements();
    return reply;
  }

 private:
  void append_call(std::string_view action, std::string_view body, std::string& out) const {
    fmt::format_to(std::back_inserter(out),
                   "POST /v1/sinks/default/{} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {}\r\n"
                   "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n",
                   action, token_, body.size());
    out += body;
  }

  /// Leaves the body in `document_`.
  std::optional<Reply> read(std::string_view input) {
    const auto response = loadgen::parse_http(input);
    if (!response || !response->body) return std::nullopt;
    if (response->status() != 200) throw std::runtime_error("the agent answered " + loadgen::excerpt(*response->body));
    body_.reserve(response->body->size() + simdjson::SIMDJSON_PADDING);
    body_ = *response->body;
    document_ = parser_.iterate(body_.data(), body_.size(), body_.capacity());
    return Reply{.size = response->size};
  }

  std::string token_;
  std::string_view outcome_;
  std::string_view settled_list_;
  std::string body_;
  std::string results_;
  simdjson::ondemand::parser parser_;
  simdjson::ondemand::document document_;
};

}  // namespace

std::unique_ptr<Queue> make_outbox_queue(std::string_view token, bool rejects) {
  return std::make_unique<OutboxQueue>(token, rejects);
}

}  // namespace pull
