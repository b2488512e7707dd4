#include "loadgen/tls.hpp"

#include <stdexcept>

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

namespace loadgen {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

}  // namespace

TlsLink start_tls(int socket) {
  static const Owned<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  TlsLink link(SSL_new(context.get()), SSL_free);
  if (!link || SSL_set_fd(link.get(), socket) != 1) throw std::runtime_error("cannot set up TLS");
  SSL_set_mode(link.get(), SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // One `recv` for a reply, and not one for a record's header and another for its body.
  SSL_set_read_ahead(link.get(), 1);
  SSL_set_connect_state(link.get());
  return link;
}

void write_self_signed(const std::string& certificate_file, const std::string& key_file) {
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const Owned<X509> certificate(X509_new(), X509_free);
  X509* const made = certificate.get();
  X509_set_version(made, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(made), 1);
  X509_gmtime_adj(X509_getm_notBefore(made), -3600);
  X509_gmtime_adj(X509_getm_notAfter(made), 86400);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("self-signed"), -1, -1, 0);
  X509_set_issuer_name(made, X509_get_subject_name(made));
  X509_set_pubkey(made, key.get());
  const Owned<X509_EXTENSION> names(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "IP:127.0.0.1,DNS:localhost"), X509_EXTENSION_free);
  X509_add_ext(made, names.get(), -1);
  X509_sign(made, key.get(), EVP_sha256());

  const Owned<BIO> certificate_out(BIO_new_file(certificate_file.c_str(), "w"), BIO_free_all);
  const Owned<BIO> key_out(BIO_new_file(key_file.c_str(), "w"), BIO_free_all);
  if (!certificate_out || !key_out || PEM_write_bio_X509(certificate_out.get(), made) != 1 ||
      PEM_write_bio_PrivateKey(key_out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    throw std::runtime_error("cannot write " + certificate_file);
  }
}

}  // namespace loadgen
