#include "deliver/sinks/pubsub/credentials.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "core/file.hpp"
#include "core/json/writer.hpp"
#include "deliver/document.hpp"
#include "http/client/options.hpp"

namespace outbox::deliver::pubsub {
namespace {

constexpr const char* google_token_url = "https://oauth2.googleapis.com/token";

std::string base64_url(std::string_view bytes) {
  std::string text;
  append_base64(text, bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::string sign_rs256(const std::string& pem, std::string_view text) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                                         BIO_free);
  std::string no_password;  // or OpenSSL would ask the terminal for one
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(source.get(), nullptr, nullptr, no_password.data()), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(key ? EVP_PKEY_get_size(key.get()) : 0, '\0');
  std::size_t size = signature.size();
  const bool is_signed = key && EVP_PKEY_is_a(key.get(), "RSA") == 1 &&
                         EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1 &&
                         EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                                        reinterpret_cast<const unsigned char*>(text.data()), text.size()) == 1;
  ERR_clear_error();
  return is_signed ? signature : "";
}

std::string required(const Document& file, std::string_view name) {
  auto text = file[name].text();
  if (text.empty()) throw std::runtime_error(fmt::format("it has no '{}'", name));
  return text;
}

std::string url_in(const Document& file, std::string_view name, const char* otherwise = "") {
  auto url = file[name].text();
  if (url.empty()) return otherwise;
  if (!http::is_http_url(url)) throw std::runtime_error(fmt::format("its '{}' is not a URL", name));
  return url;
}

ServiceAccount service_account_in(const Document& file) {
  ServiceAccount account;
  account.token_url = url_in(file, "token_uri", google_token_url);
  account.email = required(file, "client_email");
  account.key_id = file["private_key_id"].text();
  account.private_key = required(file, "private_key");
  if (make_assertion(account, {}).empty())
    throw std::runtime_error("its 'private_key' is not an unencrypted RSA key in PEM");
  return account;
}

AuthorizedUser authorized_user_in(const Document& file) {
  AuthorizedUser user;
  user.token_url = url_in(file, "token_uri", google_token_url);
  user.client_id = required(file, "client_id");
  user.client_secret = required(file, "client_secret");
  user.refresh_token = required(file, "refresh_token");
  return user;
}

void read_subject_source(const Document& source, ExternalAccount& account) {
  account.subject_file = source["file"].text();
  account.subject_url = url_in(source, "url");
  // An AWS source has a URL too, but needs signed requests.
  if (account.subject_file.empty() == account.subject_url.empty() || !source["environment_id"].raw().empty()) {
    throw std::runtime_error(
        "its 'credential_source' must be a 'file' or a 'url'; AWS, executable and certificate sources are not "
        "supported");
  }
  if (source["format"]["type"].text() == "json")
    account.subject_member = required(source["format"], "subject_token_field_name");
  if (!json::is_object(source["headers"].raw())) return;
  for (json::Children header(source["headers"].raw()); header.next();) {
    const auto& line =
        account.subject_headers.emplace_back(Document(header.name).text() + ": " + Document(header.value).text());
    if (std::ranges::any_of(line, is_control)) throw std::runtime_error("its 'headers' hold a control character");
  }
}

ExternalAccount external_account_in(const Document& file) {
  ExternalAccount account;
  account.token_url = url_in(file, "token_url", "https://sts.googleapis.com/v1/token");
  account.audience = required(file, "audience");
  account.subject_token_type = required(file, "subject_token_type");
  read_subject_source(file["credential_source"], account);
  account.impersonation_url = url_in(file, "service_account_impersonation_url");
  if (const auto seconds = parse_count(file["service_account_impersonation"]["token_lifetime_seconds"].text())) {
    account.impersonation_lifetime = std::chrono::seconds(std::clamp<std::uint64_t>(*seconds, 1, 43'200));
  }
  return account;
}

Credentials credentials_in(const Document& file) {
  if (!json::is_object(file.raw())) throw std::runtime_error("it is not a JSON object");
  Credentials credentials;
  const auto type = required(file, "type");
  if (type == "service_account") {
    credentials.account = service_account_in(file);
  } else if (type == "authorized_user") {
    credentials.account = authorized_user_in(file);
  } else if (type == "external_account") {
    credentials.account = external_account_in(file);
  } else {
    throw std::runtime_error("its 'type' must be service_account, authorized_user or external_account");
  }
  credentials.description = type + " credentials";
  credentials.quota_project = printable(file["quota_project_id"].text());
  return credentials;
}

std::filesystem::path gcloud_file() {
  std::filesystem::path folder = environment_variable("CLOUDSDK_CONFIG");
  if (const auto home = environment_variable("HOME"); folder.empty() && !home.empty())
    folder = home + "/.config/gcloud";
  return folder.empty() ? folder : folder / "application_default_credentials.json";
}

}  // namespace

Credentials read_credentials(const std::string& path) {
  std::string text;
  try {
    text = read_file(path);
  } catch (const std::system_error& error) {
    // Not by name, as it may be a key that was pasted in place of a path.
    throw std::runtime_error("cannot read the file that it names: " + error.code().message());
  }
  try {
    Credentials credentials = credentials_in(Document(text));
    credentials.description += " from " + path;
    return credentials;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot use {}: {}", path, error.what()));
  }
}

Credentials find_default_credentials() {
  std::string origin = "GOOGLE_APPLICATION_CREDENTIALS";
  std::string path = environment_variable(origin.c_str());
  if (std::error_code error; path.empty() && std::filesystem::exists(gcloud_file(), error)) {
    origin = "gcloud's default credentials";
    path = gcloud_file();
  }
  try {
    if (!path.empty()) return read_credentials(path);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(origin + ": " + error.what());
  }
  const auto host = environment_variable("GCE_METADATA_HOST");
  const auto url = fmt::format("http://{}/computeMetadata/v1/instance/service-accounts/default/token",
                               host.empty() ? "metadata.google.internal" : host);
  if (host.find('/') != std::string::npos || !http::is_http_url(url)) {
    throw std::runtime_error("GCE_METADATA_HOST must be HOST or HOST:PORT");
  }
  return {"credentials from the metadata server", MetadataServer{url}};
}

std::string make_assertion(const ServiceAccount& account, WallTime now) {
  const auto issued = std::chrono::floor<std::chrono::seconds>(now.time_since_epoch()).count();
  std::string header, claims;
  json::Writer header_json(header);
  header_json.begin_object().member("alg", "RS256").member("typ", "JWT");
  if (!account.key_id.empty()) header_json.member("kid", account.key_id);
  header_json.end_object();
  json::Writer(claims)
      .begin_object()
      .member("iss", account.email)
      .member("scope", scope)
      .member("aud", google_token_url)
      .member("iat", issued)
      .member("exp", issued + 3600)
      .end_object();
  const auto content = base64_url(header) + '.' + base64_url(claims);
  const auto signature = sign_rs256(account.private_key, content);
  return signature.empty() ? "" : content + '.' + base64_url(signature);
}

}  // namespace outbox::deliver::pubsub
