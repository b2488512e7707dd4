#include "app/config/sinks/http.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/config/credentials.hpp"
#include "app/config/sinks/types.hpp"
#include "core/text.hpp"
#include "deliver/sinks/http/options.hpp"

// URLs and header values may hold secrets, so no error repeats them.
namespace outbox::app {
namespace {

void read_oauth2(Section& section, deliver::OAuth2Options& oauth2) {
  for (const auto* key : {"token_url", "client_id", "client_secret"}) section.require(key);
  read_url(section, "token_url", oauth2.token_url);
  section.read("client_id", oauth2.client_id);
  section.read("client_secret", oauth2.client_secret);
  oauth2.credentials_in_body = section.choice("auth", {"basic", "body"}) == 1;
  section.read("params", oauth2.parameters);
  std::vector<std::string> scopes;
  section.read("scope", scopes);
  if (!scopes.empty()) oauth2.parameters.emplace_back("scope", fmt::format("{}", fmt::join(scopes, " ")));
  read_tls_and_proxy(section, oauth2.client);
}

void read_statuses(Section& section, std::map<unsigned, Outcome>& statuses) {
  const std::map<std::string, Outcome> outcomes{{"delivered", Outcome::delivered},
                                                {"unavailable", Outcome::unavailable},
                                                {"failed", Outcome::failed},
                                                {"rejected", Outcome::rejected}};
  std::vector<std::pair<std::string, std::string>> entries;
  section.read("statuses", entries);
  for (const auto& [code, name] : entries) {
    const auto status = parse_count(code).value_or(0);
    if (status < 200 || status > 599)
      section.fail("statuses", fmt::format("'{}' is not a status from 200 to 599", printable(code)));
    const auto outcome = outcomes.find(to_lower(name));
    if (outcome == outcomes.end())
      section.fail("statuses", code + " must be one of delivered, unavailable, failed, rejected");
    statuses[static_cast<unsigned>(status)] = outcome->second;
  }
}

bool is_set_by_agent(const std::string& header, const deliver::HttpOptions& http) {
  const auto name = to_lower(header);
  const bool is_signing = name == "webhook-id" || name == "webhook-timestamp" || name == "webhook-signature";
  return name == "content-length" || name == "transfer-encoding" || (name == "authorization" && http.oauth2) ||
         (name == "content-encoding" && http.compression != deliver::Compression::none) ||
         (is_signing && !http.signing_keys.empty());
}

void read_headers(Section& section, deliver::HttpOptions& http) {
  section.read("headers", http.headers);
  for (const auto& [name, value] : http.headers) {
    if (!is_name(name)) section.fail("headers", fmt::format("'{}' is not a header name", printable(name)));
    if (is_set_by_agent(name, http)) section.fail("headers", name + " is set by the agent");
    if (std::ranges::any_of(value, is_control))
      section.fail("headers", fmt::format("the value of {} holds a line break or control character", name));
  }
}

void note_secrets(deliver::HttpOptions& http) {
  http.secrets.add_url(http.url);
  http.secrets.add_url(http.client.proxy.value_or(""));
  for (const auto& [name, value] : http.headers) http.secrets.add_header(name, value);
  if (!http.oauth2) return;
  http.secrets.add(http.oauth2->client_secret);
  http.secrets.add_url(http.oauth2->client.proxy.value_or(""));
}

}  // namespace

void read_url(Section& section, std::string_view key, std::string& url) {
  section.read(key, url);
  if (!url.empty() && !http::is_http_url(url)) section.fail(key, "must be an http:// or https:// URL");
}

void read_tls_and_proxy(Section& section, http::ClientOptions& client) {
  section.read_table("tls", [&](Section& tls) {
    client.ca_file = tls.existing_file("ca");
    client.cert_file = tls.existing_file("cert");
    client.key_file = tls.existing_file("key");
    if (tls.has("cert")) tls.require("key");
    if (tls.has("key")) tls.require("cert");
  });
  std::string proxy;
  section.read("proxy", proxy);
  if (proxy.empty()) return;
  if (proxy != "none" && !http::is_proxy_url(proxy)) {
    section.fail("proxy", R"(must be an http://, https://, socks5:// or socks5h:// URL, or "none")");
  }
  client.proxy = proxy == "none" ? "" : proxy;
}

DestinationPointer read_http_sink(Section& section) {
  deliver::HttpOptions http;
  section.require("url");
  read_url(section, "url", http.url);
  http.format = static_cast<deliver::Format>(
      section.choice("format", {"single", "ndjson", "json_array", "cloudevents"}).value_or(0));
  http.compression =
      static_cast<deliver::Compression>(section.choice("compression", {"none", "gzip", "zstd"}).value_or(0));
  http.signing_keys = read_webhook_keys(section, "signing_secrets");
  read_statuses(section, http.statuses);
  read_tls_and_proxy(section, http.client);
  section.read_table("oauth2", [&](Section& oauth2) {
    http.oauth2 = deliver::OAuth2Options{.client = http.client};
    read_oauth2(oauth2, *http.oauth2);
  });
  read_headers(section, http);
  note_secrets(http);
  return std::make_shared<deliver::HttpOptions>(std::move(http));
}

DestinationPointer http_sink_at(const std::string& url) {
  if (!http::is_http_url(url)) throw UsageError("--to is not a valid URL");
  auto http = std::make_shared<deliver::HttpOptions>();
  http->url = url;
  note_secrets(*http);
  return http;
}

}  // namespace outbox::app
