#include "core/crypto.hpp"

#include <array>
#include <memory>

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "core/invariant.hpp"

namespace outbox {
namespace {

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

}  // namespace

bool equals_secret(std::string_view guess, std::string_view secret) {
  const bool is_same_size = guess.size() == secret.size();
  return CRYPTO_memcmp(guess.data(), (is_same_size ? secret : guess).data(), guess.size()) == 0 && is_same_size;
}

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

}  // namespace outbox
