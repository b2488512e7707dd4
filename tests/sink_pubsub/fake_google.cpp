#include "sink_pubsub/fake_google.hpp"

#include <openssl/pem.h>

#include "core/json/view.hpp"
#include "core/json/writer.hpp"

namespace outbox::test {
namespace {

constexpr const char* pubsub_scope = "https://www.googleapis.com/auth/pubsub";

std::string path_of(const Received& request) {
  std::string_view line = request.first_line;
  take_until(line, ' ');
  return std::string(take_until(line, ' '));
}

std::string decode_base64_url(std::string_view part) {
  EXPECT_EQ(part.find_first_of("+/="), std::string_view::npos);
  std::string text(part);
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  return decode_base64(text).value_or("");
}

Published read_message(const std::string& topic, const Json& message) {
  const Json key = message["orderingKey"], attributes = message["attributes"];
  Published read{topic, decode_base64(message["data"].text()).value(), key.is_null() ? "" : key.text()};
  EXPECT_EQ(message.items().size(), key.is_null() ? 2U : 3U);
  EXPECT_LE(read.ordering_key.size(), 1024U);
  for (json::Children attribute(attributes.raw()); attribute.next();) {
    const auto name = Json(attribute.name).text(), value = Json(attribute.value).text();
    EXPECT_TRUE(json::is_string(attribute.value) && value.size() <= 1024) << name;
    EXPECT_TRUE(!name.empty() && name.size() <= 256 && !name.starts_with("goog")) << name;
    EXPECT_TRUE(read.attributes.emplace(name, value).second) << name;
  }
  EXPECT_LE(read.attributes.size(), 100U);
  return read;
}

}  // namespace

std::string FakeGoogle::sink(std::string_view more, std::string_view topic) const {
  return fmt::format("[sinks.default]\ntype = 'pubsub'\nproject = 'plant'\ntopic = '{}'\nendpoint = '{}'\n{}\n{}\n",
                     topic, api.url(), quick_retries, more);
}

Texts FakeGoogle::environment(Texts more) const {
  more.push_back("GCE_METADATA_HOST=" + host_of(auth));
  more.push_back("https_proxy=" + auth.url(""));
  return more;
}

std::string FakeGoogle::service_account() {
  const std::lock_guard lock(mutex_);
  key_.reset(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{2048}), EVP_PKEY_free);
  BIO* const pem = BIO_new_file((files / "key.pem").c_str(), "w");
  PEM_write_bio_PrivateKey(pem, key_.get(), nullptr, nullptr, 0, nullptr, nullptr);
  BIO_free(pem);
  std::string text;
  json::Writer(text)
      .begin_object()
      .member("type", "service_account")
      .member("client_email", "agent@plant.example")
      .member("private_key_id", "key-1")
      .member("private_key", files.read("key.pem"))
      .member("token_uri", auth.url("/account"))
      .end_object();
  return files.write("account.json", text);
}

std::string FakeGoogle::authorized_user(std::string_view name) const {
  return files.write(name, fmt::format(R"({{"type": "authorized_user", "client_id": "id", "client_secret": "hush",
    "refresh_token": "1//hush+", "quota_project_id": "payer", "token_uri": "{}"}})",
                                       auth.url("/user")));
}

std::string FakeGoogle::external_account(std::string_view source, bool impersonates) const {
  return files.write("external.json", fmt::format(R"({{"type": "external_account", "audience": "//pool/azure",
    "subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "token_url": "{}", "credential_source": {},
    "service_account_impersonation_url": {}}})",
                                                  auth.url(impersonates ? "/federate" : "/exchange"), source,
                                                  impersonates ? '"' + auth.url("/impersonate") + '"' : "null"));
}

std::string FakeGoogle::azure_source() const {
  return fmt::format(R"({{"url": "{}", "headers": {{"Metadata": "True"}},
    "format": {{"type": "json", "subject_token_field_name": "access_token"}}}})",
                     auth.url("/azure?resource=app"));
}

Reply FakeGoogle::error(int code, std::string_view status, std::string_view message) {
  return {
      code, {}, fmt::format(R"({{"error": {{"code": {}, "message": "{}", "status": "{}"}}}})", code, message, status)};
}

bool FakeGoogle::is_signed_by_account(const std::string& assertion) const {
  std::string_view rest = assertion;
  const Json header(decode_base64_url(take_until(rest, '.')));
  const Json claims(decode_base64_url(take_until(rest, '.')));
  EXPECT_EQ(header["alg"].text() + ' ' + header["kid"].text(), "RS256 key-1");
  EXPECT_EQ(claims["iss"].text(), "agent@plant.example");
  EXPECT_EQ(claims["scope"].text(), pubsub_scope);
  EXPECT_EQ(claims["aud"].text(), "https://oauth2.googleapis.com/token");
  EXPECT_NEAR(claims["iat"].number(), static_cast<double>(std::time(nullptr)), 300);
  EXPECT_EQ(claims["exp"].integer() - claims["iat"].integer(), 3600);

  const auto signature = decode_base64_url(rest);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const std::lock_guard lock(mutex_);
  return EVP_DigestVerifyInit(context.get(), nullptr, EVP_sha256(), nullptr, key_.get()) == 1 &&
         EVP_DigestVerify(context.get(), reinterpret_cast<const unsigned char*>(signature.data()), signature.size(),
                          reinterpret_cast<const unsigned char*>(assertion.data()), assertion.rfind('.')) == 1;
}

Reply FakeGoogle::answer_auth(const Received& request) {
  const auto path = path_of(request);
  const bool is_get = request.first_line.starts_with("GET ");
  Form form = form_of(request);
  bool is_valid = false;
  if (path == "/computeMetadata/v1/instance/service-accounts/default/token") {
    is_valid = is_get && request.header("Metadata-Flavor") == "Google";
  } else if (path == "/account") {
    is_valid =
        form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer" && is_signed_by_account(form["assertion"]);
  } else if (path == "/user") {
    is_valid = form == Form{{"grant_type", "refresh_token"},
                            {"client_id", "id"},
                            {"client_secret", "hush"},
                            {"refresh_token", "1//hush+"}};
  } else if (path == "/azure?resource=app" && is_get && request.header("Metadata") == "True") {
    return {.body = R"({"access_token": "subject", "expires_in": "86399"})"};
  } else if (path == "/exchange" || path == "/federate") {
    is_valid = form == Form{{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                            {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                            {"audience", "//pool/azure"},
                            {"scope", "https://www.googleapis.com/auth/cloud-platform"},
                            {"subject_token_type", "urn:ietf:params:oauth:token-type:jwt"},
                            {"subject_token", "subject"}};
    if (is_valid && path == "/federate") return {.body = R"({"access_token": "federated", "expires_in": 3600})"};
  } else if (path == "/impersonate" && request.header("Authorization") == "Bearer federated") {
    EXPECT_THAT(request.json()["scope"].texts(), ElementsAre(pubsub_scope));
    EXPECT_EQ(request.json()["lifetime"].text(), "3600s");
    return {.body = fmt::format(R"({{"accessToken": "{}", "expireTime": "{}"}})", issuer.issue(),
                                format_time(system_clock().wall() + issuer.lifetime.load()))};
  }
  return is_valid ? issuer.grant() : Reply{400, {}, R"({"error": "invalid_grant"})"};
}

Reply FakeGoogle::answer_api(const Received& request) {
  if (wants_token && !issuer.admits(request)) return error(401, "UNAUTHENTICATED");
  constexpr std::string_view prefix = "/v1/projects/plant/topics/";
  const auto path = path_of(request);
  if (!path.starts_with(prefix) || path.find("missing") != std::string::npos)
    return error(404, "NOT_FOUND", "Resource not found");
  std::string_view method = std::string_view(path).substr(prefix.size());
  const auto topic = http::percent_decode(take_until(method, ':'));
  EXPECT_EQ(request.header("Content-Type"), "application/json");
  if (method == "testIamPermissions") return {.body = topic == "closed" ? "{}" : request.body};
  EXPECT_EQ(method, "publish");
  return publish(topic, request);
}

Reply FakeGoogle::publish(const std::string& topic, const Received& request) {
  EXPECT_LE(request.body.size(), 10'000'000U);
  std::vector<Published> messages;
  for (const Json& message : request.json()["messages"].items()) messages.push_back(read_message(topic, message));
  EXPECT_TRUE(!messages.empty() && messages.size() <= 1000) << messages.size();
  std::string ids;
  for (const Published& message : messages) {
    EXPECT_EQ(message.ordering_key, messages.front().ordering_key);
    if (message.data.size() > data_size_max) return error(400, "INVALID_ARGUMENT", "The value for data is too large.");
    ids += fmt::format("{}\n    \"{}\"", ids.empty() ? "" : ",", random_number());
  }
  const std::lock_guard lock(mutex_);
  std::ranges::move(messages, std::back_inserter(published_));
  return {.body = fmt::format("{{\n  \"messageIds\": [{}\n  ]\n}}\n", ids)};
}

std::vector<Published> FakeGoogle::published() const {
  const std::lock_guard lock(mutex_);
  return published_;
}

Texts FakeGoogle::auth_paths() const {
  Texts paths;
  for (const Received& request : auth.requests()) paths.push_back(path_of(request));
  return paths;
}

}  // namespace outbox::test
