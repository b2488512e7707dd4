#pragma once

#include <memory>
#include <string>

struct ssl_st;

namespace loadgen {

using TlsLink = std::unique_ptr<ssl_st, void (*)(ssl_st*)>;

/// The client's side of a socket, before the handshake. It takes any certificate, for it only ever measures.
TlsLink start_tls(int socket);

/// Writes a new key, and a certificate for 127.0.0.1 and localhost that is its own authority, as PEM.
void write_self_signed(const std::string& certificate_file, const std::string& key_file);

}  // namespace loadgen
