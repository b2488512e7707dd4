#include "http/server/tls.hpp"

#include <array>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "core/file.hpp"
#include "core/invariant.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace outbox::http {
namespace {

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

// Empties the thread's queue of errors, which libcurl would otherwise take for its own.
std::string take_error() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason ? reason : "";
}

void require(bool succeeded, const std::string& file, std::string_view expected) {
  if (!succeeded) throw std::runtime_error(fmt::format("cannot use {} as {}: {}", file, expected, take_error()));
}

}  // namespace

TlsContext::TlsContext(const Files& files) : native_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
  SSL_CTX* const context = native_.get();
  invariant(context != nullptr, "OpenSSL makes a context");
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  // An idle connection then holds no buffers.
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  // Clients resume with tickets, which cost no memory here and die with this context.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_session_id_context(context, reinterpret_cast<const unsigned char*>("outboxd"), 7);
  // Otherwise OpenSSL asks the terminal for an encrypted key's password.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });

  require(SSL_CTX_use_certificate_chain_file(context, files.cert.c_str()) == 1, files.cert, "a PEM certificate");
  require(SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM) == 1 &&
              SSL_CTX_check_private_key(context) == 1,
          files.key, "that certificate's key, in PEM without a password");
  if (files.client_ca.empty()) return;
  require(SSL_CTX_load_verify_file(context, files.client_ca.c_str()) == 1, files.client_ca, "PEM certificates");
  SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(files.client_ca.c_str()));
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // A resumed session lacks the intermediate certificates, without which a reload could not check its client again.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context, 0);
  authorities_ = read_file(files.client_ca);
}

std::string TlsContext::pin() const {
  unsigned char* key = nullptr;
  const int size = i2d_X509_PUBKEY(X509_get_X509_PUBKEY(SSL_CTX_get0_certificate(native_.get())), &key);
  invariant(size > 0, "a certificate in use has a public key");
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(key, size, hash.data());
  OPENSSL_free(key);
  std::string text = "sha256//";
  append_base64(text, {reinterpret_cast<const char*>(hash.data()), hash.size()});
  return text;
}

TlsSession::TlsSession(std::shared_ptr<const TlsContext> context, std::string& output)
    : context_(std::move(context)), native_(SSL_new(context_->native_.get()), SSL_free), output_(output) {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "connection");
    BIO_meth_set_read(made, read_received);
    BIO_meth_set_write(made, write_output);
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  BIO* const bio = BIO_new(method);
  invariant(native_ && bio, "OpenSSL makes a session");
  BIO_set_data(bio, this);
  SSL_set_bio(native_.get(), bio, bio);
  SSL_set_accept_state(native_.get());
}

int TlsSession::read_received(BIO* bio, char* data, int size) {
  auto& self = *static_cast<TlsSession*>(BIO_get_data(bio));
  self.wants_more_ = self.received_.empty();
  BIO_clear_retry_flags(bio);
  if (self.wants_more_) BIO_set_retry_read(bio);
  const auto copied = self.received_.copy(data, size);
  self.received_.remove_prefix(copied);
  return self.wants_more_ ? -1 : static_cast<int>(copied);
}

int TlsSession::write_output(BIO* bio, const char* data, int size) {
  static_cast<TlsSession*>(BIO_get_data(bio))->output_.append(data, size);
  return size;
}

void TlsSession::decrypt(std::string_view received, boost::beast::flat_buffer& plain) {
  received_ = received;
  wants_more_ = false;
  while (!has_ended_ && !wants_more_ && (!received_.empty() || SSL_pending(native_.get()) > 0)) {
    const auto space = plain.prepare(std::max(plain.capacity() - plain.size(), 2 * KiB));
    std::size_t size = 0;
    if (SSL_read_ex(native_.get(), space.data(), space.size(), &size) != 1 && !wants_more_) end();
    plain.commit(size);
  }
  received_ = {};
}

void TlsSession::encrypt_from(std::size_t start) {
  const std::string plain = output_.substr(start);
  output_.resize(start);
  std::size_t written = 0;
  if (failure_.empty() && SSL_write_ex(native_.get(), plain.data(), plain.size(), &written) != 1) end();
}

void TlsSession::end() {
  has_ended_ = true;
  failure_ = take_error();
  if (const long result = SSL_get_verify_result(native_.get()); result != X509_V_OK)
    failure_ += fmt::format(" ({})", X509_verify_cert_error_string(result));
}

void TlsSession::say_goodbye() {
  if (!failure_.empty() || SSL_is_init_finished(native_.get()) == 0) return;
  SSL_shutdown(native_.get());
  ERR_clear_error();
}

bool TlsSession::is_trusted_by(const std::shared_ptr<const TlsContext>& current) {
  if (current == context_) return true;
  if (current->demands_certificates() && current->authorities_ != context_->authorities_) {
    X509* const certificate = SSL_get0_peer_certificate(native_.get());
    const Owned<X509_STORE_CTX> check(X509_STORE_CTX_new(), X509_STORE_CTX_free);
    const bool is_valid = certificate && check &&
                          X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(current->native_.get()), certificate,
                                              SSL_get_peer_cert_chain(native_.get())) == 1 &&
                          X509_STORE_CTX_set_default(check.get(), "ssl_client") == 1 &&
                          X509_verify_cert(check.get()) == 1;
    ERR_clear_error();
    if (!is_valid) return false;
  }
  context_ = current;
  return true;
}

}  // namespace outbox::http
