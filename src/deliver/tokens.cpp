#include "deliver/tokens.hpp"

#include <fmt/core.h>

#include "deliver/document.hpp"
#include "deliver/secrets.hpp"
#include "http/percent.hpp"

namespace outbox::deliver {
namespace {

// As in Google's own clients. A short-lived token is replaced half-way instead.
constexpr Duration refresh_lead = 225s;

http::ClientOptions without_proxy(http::ClientOptions options) {
  options.proxy = "";
  return options;
}

TokenSource with_room_for_tokens(TokenSource source) {
  source.client.reply_size_max = 64 * KiB;
  return source;
}

// Only the members that are meant for people: the rest of a reply could hold a secret.
std::string explanation(const Document& reply) {
  const Document error = reply["error"];
  const bool is_google_api = json::is_object(error.raw());
  const auto code = (is_google_api ? error["status"] : error).text();
  const auto description = (is_google_api ? error["message"] : reply["error_description"]).text();
  return code.empty() || description.empty() ? code + description : code + ": " + description;
}

}  // namespace

void mask_credentials(const http::Call& call, http::Reply& reply) {
  Secrets secrets;
  for (std::string_view value : call.headers) {
    if (const auto name = take_until(value, ':'); equal_ignoring_case(name, "authorization"))
      secrets.add_header(name, value);
  }
  reply.body = secrets.mask(std::move(reply.body));
}

Grant no_grant(std::string_view why) { return {.failure = http::Reply::unreachable(fmt::format("no token: {}", why))}; }

Grant grant_of(const http::Reply& reply, const std::string& url, std::string_view token_name) {
  if (reply.failure != http::Reply::Failure::none) return no_grant(http::origin_of(url) + ": " + reply.error);
  const Document document(reply.body);
  if (reply.status / 100 != 2) {
    Grant refused = no_grant(fmt::format("{} answered HTTP {}", http::origin_of(url), reply.status));
    refused.failure.body = explanation(document);
    refused.failure.retry_after = reply.retry_after;
    return refused;
  }
  Grant grant{token_name.empty() ? std::string(trim(reply.body)) : document[token_name].text()};
  if (grant.token.empty() || std::ranges::any_of(grant.token, is_control)) {
    return no_grant(fmt::format("the reply from {} holds none that can be used", http::origin_of(url)));
  }
  // Some issuers write it as a string, or with a fraction.
  const auto expires_in = document["expires_in"].text();
  if (const auto seconds = parse_count(expires_in.substr(0, expires_in.find('.')))) {
    grant.lifetime = std::chrono::seconds(std::clamp<std::uint64_t>(*seconds, 1, 86'400));
  }
  return grant;
}

Task<Grant> request_token(http::Client& client, std::string url, Form form, std::vector<std::string> headers) {
  std::string body;
  Secrets secrets;
  secrets.add_url(url);
  for (const auto& [name, value] : form) {
    if (name.ends_with("secret") || name.ends_with("token") || name.ends_with("assertion") || name == "password")
      secrets.add(value);
    body += fmt::format("{}{}={}", body.empty() ? "" : "&", http::percent_encode(name), http::percent_encode(value));
  }
  headers.emplace_back("Content-Type: application/x-www-form-urlencoded");
  headers.emplace_back("Accept: application/json");
  const http::Call call{url, std::move(headers), body};
  const http::Reply reply = co_await client.send(call);
  Grant grant = grant_of(reply, url);
  grant.failure.body = secrets.mask(std::move(grant.failure.body));
  mask_credentials(call, grant.failure);
  co_return grant;
}

TokenCache::TokenCache(Executor shard, TokenSource source)
    : shard_(shard),
      source_(with_room_for_tokens(std::move(source))),
      clients_{{shard, source_.client}, {shard, without_proxy(source_.client)}} {}

Task<TokenCache::GrantPointer> TokenCache::get() {
  if (has_valid_token() && (fetch_ || Timer::clock_type::now() < refresh_due_)) co_return current_;
  if (!fetch_) co_return co_await refresh();
  const auto fetch = fetch_;
  co_await fetch->done.async_wait(use_task_with_error);
  co_return fetch->grant;
}

Task<TokenCache::GrantPointer> TokenCache::refresh() {
  fetch_ = std::make_shared<Fetch>(shard_);
  const auto started = Timer::clock_type::now();
  Grant fetched = co_await source_.fetch(clients_);
  GrantPointer grant = std::make_shared<Grant>(std::move(fetched));
  if (!grant->token.empty()) {
    current_ = grant;
    expires_ = started + grant->lifetime;
    refresh_due_ = expires_ - std::min(refresh_lead, grant->lifetime / 2);
  } else if (has_valid_token()) {
    // The old one still serves, so there is time to try again later.
    const auto now = Timer::clock_type::now();
    refresh_due_ = now + std::max<Timer::duration>({(expires_ - now) / 4, 1s, grant->failure.retry_after});
    grant = current_;
  }
  fetch_->grant = grant;
  std::exchange(fetch_, nullptr)->done.cancel();
  co_return grant;
}

void TokenCache::discard(const GrantPointer& grant) {
  if (grant == current_) current_ = nullptr;
}

void TokenCache::abort() {
  clients_.usual.abort();
  clients_.direct.abort();
}

}  // namespace outbox::deliver
