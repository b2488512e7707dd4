#include "deliver/sinks/pubsub/google_tokens.hpp"

#include <fmt/core.h>

#include "core/file.hpp"
#include "deliver/document.hpp"

namespace outbox::deliver::pubsub {
namespace {

Task<Grant> get_token(http::Client& client, std::string url, std::vector<std::string> headers, std::string member) {
  const http::Call call{url, std::move(headers)};
  const http::Reply reply = co_await client.send(call);
  Grant grant = grant_of(reply, url, member);
  mask_credentials(call, grant.failure);
  co_return grant;
}

Task<Grant> fetch(const ServiceAccount& account, TokenClients& clients) {
  return request_token(clients.usual, account.token_url,
                       {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                        {"assertion", make_assertion(account, system_clock().wall())}},
                       {});
}

Task<Grant> fetch(const AuthorizedUser& user, TokenClients& clients) {
  return request_token(clients.usual, user.token_url,
                       {{"grant_type", "refresh_token"},
                        {"client_id", user.client_id},
                        {"client_secret", user.client_secret},
                        {"refresh_token", user.refresh_token}},
                       {});
}

Task<Grant> fetch(const MetadataServer& server, TokenClients& clients) {
  return get_token(clients.direct, server.token_url, {"Metadata-Flavor: Google"}, "access_token");
}

// Anew for each exchange, because its issuer keeps replacing it.
Grant read_subject_file(const ExternalAccount& account) {
  try {
    const auto text = File(account.subject_file, O_RDONLY | O_NONBLOCK).read(64 * KiB);
    auto token =
        account.subject_member.empty() ? std::string(trim(text)) : Document(text)[account.subject_member].text();
    return token.empty() ? no_grant(account.subject_file + " holds no subject token") : Grant{std::move(token)};
  } catch (const std::system_error& error) {
    return no_grant(error.what());
  }
}

Task<Grant> exchange(const ExternalAccount& account, http::Client& client, const std::string& subject_token) {
  return request_token(client, account.token_url,
                       {{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                        {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                        {"audience", account.audience},
                        {"scope", "https://www.googleapis.com/auth/cloud-platform"},
                        {"subject_token_type", account.subject_token_type},
                        {"subject_token", subject_token}},
                       {});
}

Task<Grant> impersonate(const ExternalAccount& account, http::Client& client, std::string federated_token) {
  const auto body =
      fmt::format(R"({{"scope":["{}"],"lifetime":"{}s"}})", scope, account.impersonation_lifetime.count());
  http::Call call{account.impersonation_url, {}, body};
  call.headers.emplace_back("Content-Type: application/json");
  call.headers.push_back("Authorization: Bearer " + federated_token);
  const http::Reply reply = co_await client.send(call);
  Grant grant = grant_of(reply, account.impersonation_url, "accessToken");
  mask_credentials(call, grant.failure);
  grant.lifetime = account.impersonation_lifetime;
  // Our wall clock may be wrong, so the time of expiry can only shorten what was asked for.
  const auto expires = parse_time(Document(reply.body)["expireTime"].text());
  const WallTime now = system_clock().wall();
  if (expires && *expires > now) grant.lifetime = std::min<Duration>(grant.lifetime, *expires - now);
  co_return grant;
}

Task<Grant> fetch(const ExternalAccount& account, TokenClients& clients) {
  Grant grant;
  if (account.subject_url.empty()) {
    grant = read_subject_file(account);
  } else {
    // Only a service on the machine itself, such as Azure's instance metadata, hands out tokens without TLS.
    http::Client& client = starts_with_ignoring_case(account.subject_url, "http:") ? clients.direct : clients.usual;
    grant = co_await get_token(client, account.subject_url, account.subject_headers, account.subject_member);
  }
  if (!grant.token.empty()) grant = co_await exchange(account, clients.usual, grant.token);
  if (!grant.token.empty() && !account.impersonation_url.empty())
    grant = co_await impersonate(account, clients.usual, grant.token);
  co_return grant;
}

}  // namespace

TokenSource token_source(const Credentials& credentials, const http::ClientOptions& client) {
  TokenSource source{.client = client};
  std::visit(
      [&]<class Account>(const Account& account) {
        if constexpr (!std::is_same_v<Account, std::monostate>) {
          source.fetch = [account](TokenClients& clients) { return fetch(account, clients); };
        }
      },
      credentials.account);
  return source;
}

}  // namespace outbox::deliver::pubsub
