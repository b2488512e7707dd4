#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <boost/beast/core/flat_buffer.hpp>

struct bio_st;
struct ssl_ctx_st;
struct ssl_st;

namespace outbox::http {

// A listener's certificate, and the authorities of its clients. It never changes, so any thread may use it.
class TlsContext {
 public:
  // PEM files. Without `client_ca`, clients need no certificate.
  struct Files {
    std::string cert, key, client_ca;
  };

  // Throws std::runtime_error, naming the file and the cause.
  explicit TlsContext(const Files& files);

  bool demands_certificates() const { return !authorities_.empty(); }
  // "sha256//" and the hash of the public key, as curl's --pinnedpubkey takes it.
  std::string pin() const;

 private:
  friend class TlsSession;

  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> native_;
  std::string authorities_;  // the content of `client_ca`
};

// The server's side of one connection. It turns bytes into bytes and never touches the socket, so that a connection
// reads, writes and times out in the same way with and without it.
class TlsSession {
 public:
  // All that is to be sent is appended to `output`.
  TlsSession(std::shared_ptr<const TlsContext> context, std::string& output);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;

  static bool starts_handshake(char first_byte) { return first_byte == '\x16'; }

  // Appends what `received` holds to `plain`, and takes the handshake further.
  void decrypt(std::string_view received, boost::beast::flat_buffer& plain);
  // Encrypts the output from `start` on.
  void encrypt_from(std::size_t start);
  void say_goodbye();

  // Nothing more will come: the client has said goodbye, or there is a `failure`.
  bool has_ended() const { return has_ended_; }
  const std::string& failure() const { return failure_; }

  // Whether the client would be let in by `current`, which a reload may have put in place of the handshake's context.
  bool is_trusted_by(const std::shared_ptr<const TlsContext>& current);

 private:
  static int read_received(bio_st* bio, char* data, int size);
  static int write_output(bio_st* bio, const char* data, int size);
  void end();

  std::shared_ptr<const TlsContext> context_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> native_;
  std::string& output_;
  std::string_view received_;
  bool wants_more_ = false;
  bool has_ended_ = false;
  std::string failure_;
};

}  // namespace outbox::http
