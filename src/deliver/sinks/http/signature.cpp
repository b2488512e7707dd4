#include "deliver/sinks/http/signature.hpp"

#include <array>
#include <memory>

#include <fmt/core.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>

#include "core/invariant.hpp"
#include "core/text.hpp"

namespace outbox::deliver {
namespace {

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

// In two parts, so that the body need not be copied.
std::string hmac_sha256(std::string_view key, std::string_view head, std::string_view body) {
  const std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> hmac(EVP_MAC_fetch(nullptr, "HMAC", nullptr), EVP_MAC_free);
  invariant(hmac != nullptr, "OpenSSL has HMAC");
  const std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> context(EVP_MAC_CTX_new(hmac.get()),
                                                                          EVP_MAC_CTX_free);
  std::string digest = "SHA256";
  const std::array parameters{OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
                              OSSL_PARAM_construct_end()};
  std::string code(32, '\0');
  std::size_t size = 0;
  invariant(context && EVP_MAC_init(context.get(), bytes_of(key), key.size(), parameters.data()) == 1 &&
                EVP_MAC_update(context.get(), bytes_of(head), head.size()) == 1 &&
                EVP_MAC_update(context.get(), bytes_of(body), body.size()) == 1 &&
                EVP_MAC_final(context.get(), reinterpret_cast<unsigned char*>(code.data()), &size, code.size()) == 1,
            "OpenSSL computes HMAC-SHA256");
  return code;
}

}  // namespace

void sign_webhook(std::span<const std::string> keys, std::string_view id, WallTime now, std::string_view body,
                  std::vector<std::string>& headers) {
  const auto timestamp = std::chrono::floor<std::chrono::seconds>(now.time_since_epoch()).count();
  const auto head = fmt::format("{}.{}.", id, timestamp);
  headers.push_back(fmt::format("webhook-id: {}", id));
  headers.push_back(fmt::format("webhook-timestamp: {}", timestamp));
  std::string& signatures = headers.emplace_back("webhook-signature:");
  for (const std::string& key : keys) append_base64(signatures += " v1,", hmac_sha256(key, head, body));
}

}  // namespace outbox::deliver
