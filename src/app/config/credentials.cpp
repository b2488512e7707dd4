#include "app/config/credentials.hpp"

#include "core/text.hpp"
#include "http/server/tls.hpp"

namespace outbox::app {
namespace {

constexpr std::string_view token_rule = "must fit a header: not empty, no line break, and no space at either end";

bool is_token(std::string_view text) {
  return !text.empty() && trim(text) == text && std::ranges::none_of(text, is_control);
}

}  // namespace

std::string read_token(Section& section) {
  std::string token;
  section.read("token", token);
  if (!token.empty() && !is_token(token)) section.fail("token", token_rule);
  return token;
}

std::vector<std::string> read_tokens(Section& section) {
  std::vector<std::string> tokens;
  section.read("tokens", tokens);
  if (!std::ranges::all_of(tokens, is_token)) section.fail("tokens", fmt::format("each {}", token_rule));
  return tokens;
}

std::string token_from_environment(const char* variable) {
  const char* value = std::getenv(variable);
  if (!value || *value == '\0') return "";
  // A secret that came from a file often brings its line break.
  const auto token = trim(value);
  if (!is_token(token)) throw UsageError(fmt::format("{} {}", variable, token_rule));
  return std::string(token);
}

std::vector<std::string> read_webhook_keys(Section& section, std::string_view key) {
  constexpr std::string_view prefix = "whsec_";
  std::vector<std::string> keys;
  section.read(key, keys);
  for (std::string& secret : keys) {
    secret = decode_base64(secret.substr(secret.starts_with(prefix) ? prefix.size() : 0)).value_or("");
    if (secret.size() < 24 || secret.size() > 64)
      section.fail(key,
                   "each must be 'whsec_' and the base64 of 24 to 64 bytes, such as `openssl rand -base64 32` prints");
  }
  return keys;
}

std::shared_ptr<const http::TlsContext> read_listener_tls(Section& listener) {
  std::optional<http::TlsContext::Files> files;
  listener.read_table("tls", [&](Section& tls) {
    tls.require("cert");
    tls.require("key");
    files = {tls.existing_file("cert"), tls.existing_file("key"), tls.existing_file("client_ca")};
  });
  try {
    return files ? std::make_shared<const http::TlsContext>(*files) : nullptr;
  } catch (const std::runtime_error& error) {
    listener.fail("tls", error.what());
  }
}

}  // namespace outbox::app
