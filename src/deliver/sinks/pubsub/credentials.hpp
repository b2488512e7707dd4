#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/clock.hpp"

// The kinds of Google's application default credentials.
namespace outbox::deliver::pubsub {

struct ServiceAccount {
  std::string token_url, email, key_id, private_key;
};

struct AuthorizedUser {
  std::string token_url, client_id, client_secret, refresh_token;
};

// Workload identity federation: another issuer's token is exchanged for one of Google's.
struct ExternalAccount {
  std::string token_url, audience, subject_token_type;
  std::string subject_file, subject_url;  // one of the two
  std::vector<std::string> subject_headers;
  std::string subject_member;  // empty if the whole text is the token
  std::string impersonation_url;
  std::chrono::seconds impersonation_lifetime = 1h;
};

struct MetadataServer {
  std::string token_url;
};

struct Credentials {
  std::string description = "no credentials";
  std::variant<std::monostate, ServiceAccount, AuthorizedUser, ExternalAccount, MetadataServer> account;
  std::string quota_project;
};

// These throw std::runtime_error, in words that repeat nothing secret.
Credentials read_credentials(const std::string& path);
// GOOGLE_APPLICATION_CREDENTIALS, else gcloud's file, else the metadata server.
Credentials find_default_credentials();

// The RS256 JWT that a service account trades for a token. Empty if its key cannot sign.
std::string make_assertion(const ServiceAccount& account, WallTime now);

inline constexpr std::string_view scope = "https://www.googleapis.com/auth/pubsub";

// Empty if it is not set.
inline std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace outbox::deliver::pubsub
