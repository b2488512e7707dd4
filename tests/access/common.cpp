#include "access/common.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace outbox::test {

std::string Identity::toml(const Identity* client) const {
  return fmt::format("{{ cert = '{}', key = '{}'{} }}\n", cert, key,
                     client ? ", client_ca = '" + client->cert + "'" : "");
}

TlsWire::TlsWire(const http::Address& address, const Identity& server, const Identity* client)
    : context_(SSL_CTX_new(TLS_client_method()), SSL_CTX_free) {
  SSL_CTX_load_verify_file(context_.get(), server.cert.c_str());
  SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  if (client) {
    SSL_CTX_use_certificate_chain_file(context_.get(), client->cert.c_str());
    SSL_CTX_use_PrivateKey_file(context_.get(), client->key.c_str(), SSL_FILETYPE_PEM);
  }
  link_ = {SSL_new(context_.get()), SSL_free};
  wire_.emplace(loadgen::Descriptor(fcntl(Wire(address).descriptor(), F_DUPFD_CLOEXEC, 0)), link_.get());
  SSL_set_fd(link_.get(), wire_->descriptor());
  is_connected_ = SSL_connect(link_.get()) == 1;
  ERR_clear_error();
}

void TlsWire::say_goodbye() { SSL_shutdown(link_.get()); }

}  // namespace outbox::test
