#include "deliver/bearer_client.hpp"

#include "core/text.hpp"

namespace outbox::deliver {

using Failure = http::Reply::Failure;

Verdict verdict_of_failure(const http::Reply& reply) {
  if (reply.failure != Failure::unreachable) {
    return {.outcome = Outcome::failed, .error = reply.error, .timed_out = reply.failure == Failure::timed_out};
  }
  return {.outcome = Outcome::unavailable,
          .error = reply.error,
          .reply = printable(reply.body, 1 * KiB),
          .retry_after = reply.retry_after,
          .sink_wide = true};
}

BearerClient::BearerClient(Executor shard, const http::ClientOptions& options, TokenSource source)
    : client_(shard, options) {
  source.client.timeout = options.timeout;
  if (source.fetch) tokens_.emplace(shard, std::move(source));
}

Task<http::Reply> BearerClient::send_with_token(http::Call& call) {
  call.headers.emplace_back();
  for (bool is_repeat = false;; is_repeat = true) {
    const auto grant = co_await tokens_->get();
    if (grant->token.empty()) co_return grant->failure;
    call.headers.back() = "Authorization: Bearer " + grant->token;
    http::Reply reply = co_await client_.send(call);
    if (reply.status / 100 != 2) mask_credentials(call, reply);
    if (reply.status != 401 || is_repeat) co_return reply;
    tokens_->discard(grant);
  }
}

Task<Verdict> BearerClient::probe(std::string url) {
  if (tokens_) {
    const auto grant = co_await tokens_->get();
    if (grant->token.empty()) co_return verdict_of_failure(grant->failure);
  }
  const http::Reply reply = co_await client_.connect(url);
  co_return reply.failure == Failure::none ? Verdict{} : verdict_of_failure(reply);
}

void BearerClient::abort() {
  client_.abort();
  if (tokens_) tokens_->abort();
}

}  // namespace outbox::deliver
