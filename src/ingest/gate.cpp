#include "ingest/gate.hpp"

#include "core/refusal.hpp"
#include "http/server/tokens.hpp"
#include "ingest/directives.hpp"

namespace outbox::ingest {

Gate::Gate(const Options& options)
    : options_(&options),
      is_open_(options.tokens.empty() && std::ranges::none_of(options.topics, [](const auto& topic) {
                 return topic.second.verify.has_value();
               })) {}

Admission Gate::admit(const http::Request& request) const {
  const auto& tokens = options_->tokens;
  if (!tokens.empty() && (http::is_one_of(http::bearer_token(request), tokens) ||
                          http::is_one_of(http::basic_password(request), tokens))) {
    return {.has_token = true};
  }
  if (!is_open_) {
    auto topic = topic_in_path(request.path()).value_or(std::string(default_topic));
    if (const auto& verify = options_->topic(topic).verify)
      return {.signature = Signature(request, *verify), .signed_topic = std::move(topic)};
  }
  if (tokens.empty()) {
    request.refuse_if_from_web_page();
    return {};
  }
  if (request.header("authorization")) throw Refusal(Code::unauthorized, "the token is not one of the ingest tokens");
  request.refuse_if_from_web_page();
  throw Refusal(Code::unauthorized,
                "this needs an ingest token, as 'Authorization: Bearer' or as the password of Basic");
}

}  // namespace outbox::ingest
