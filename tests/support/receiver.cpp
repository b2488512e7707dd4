#include "support/receiver.hpp"

#include <list>
#include <mutex>
#include <set>
#include <thread>

#include <fmt/core.h>
#include <netinet/in.h>
#include <openssl/ssl.h>

#include "loadgen/socket.hpp"
#include "loadgen/tls.hpp"
#include "support/scratch.hpp"

namespace outbox::test {
namespace {

using loadgen::checked;
using loadgen::Descriptor;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<SSL_CTX> make_self_signed_context(const std::string& certificate_file) {
  const auto key_file = certificate_file + ".key";
  loadgen::write_self_signed(certificate_file, key_file);
  Owned<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (SSL_CTX_use_certificate_chain_file(context.get(), certificate_file.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(context.get(), key_file.c_str(), SSL_FILETYPE_PEM) != 1) {
    throw std::runtime_error("cannot use a new certificate");
  }
  return context;
}

}  // namespace

class Receiver::Server {
 public:
  Server(Script first_script, ReceiverOptions given) : options(std::move(given)), script(std::move(first_script)) {
    if (options.tls) tls_ = make_self_signed_context(files / "certificate.pem");
    if (!options.client_ca.empty()) {
      SSL_CTX_load_verify_file(tls_.get(), options.client_ca.c_str());
      SSL_CTX_set_verify(tls_.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
      // Without one, OpenSSL fails the handshake of a client that resumes a session.
      SSL_CTX_set_session_id_context(tls_.get(), reinterpret_cast<const unsigned char*>("test"), 4);
    }
  }

  void come_up() {
    if (listener_.is_open()) return;
    listener_ = Descriptor(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
    const int on = 1, buffer = static_cast<int>(options.read_size);
    setsockopt(listener_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (buffer > 0) setsockopt(listener_.get(), SOL_SOCKET, SO_RCVBUF, &buffer, sizeof buffer);
    const sockaddr_in address{AF_INET, htons(port.url().port), {htonl(INADDR_LOOPBACK)}};
    checked(bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
    checked(listen(listener_.get(), SOMAXCONN), "listen");
    acceptor_ = std::thread([this] { accept_all(); });
  }

  void go_down() {
    if (!listener_.is_open()) return;
    shutdown(listener_.get(), SHUT_RDWR);
    acceptor_.join();
    listener_ = {};
    {
      const std::lock_guard lock(mutex);
      for (const int connection : open_) shutdown(connection, SHUT_RDWR);
    }
    workers_.clear();
  }

  const ReceiverOptions options;
  const loadgen::ReservedPort port;
  const Scratch files;
  // Recursive, so that a script may ask what came before.
  std::recursive_mutex mutex;
  Script script;
  std::vector<Received> requests;

 private:
  void accept_all() {
    for (int accepted = 0; (accepted = TEMP_FAILURE_RETRY(accept4(listener_.get(), {}, {}, SOCK_CLOEXEC))) >= 0;) {
      const std::lock_guard lock(mutex);
      open_.insert(accepted);
      workers_.emplace_back([this, accepted] { serve(accepted); });
    }
  }

  void serve(int accepted) {
    const Owned<SSL> session(tls_ ? SSL_new(tls_.get()) : nullptr, SSL_free);
    Wire wire(Descriptor(accepted), session.get());
    if (options.read_size > 0) {
      wire.read_size = options.read_size;
      wire.before_each_read = [this] { std::this_thread::sleep_for(options.read_pause); };
    }
    bool is_open = !session || (SSL_set_fd(session.get(), accepted) == 1 && SSL_accept(session.get()) == 1);
    while (is_open) is_open = answer_one(wire);
    const std::lock_guard lock(mutex);
    open_.erase(accepted);
  }

  bool answer_one(Wire& wire) {
    auto request = wire.read_head();
    if (!request) return false;
    if (!request->header("expect").empty()) wire.send("HTTP/1.1 100 Continue\r\n\r\n");
    if (!wire.read_body(*request)) return false;
    const Reply reply = decide({std::move(*request)});
    if (reply.action == Reply::Action::hang) wire.ends();
    return reply.action == Reply::Action::answer &&
           wire.send(fmt::format("HTTP/1.1 {} Scripted\r\nContent-Length: {}\r\n{}\r\n{}", reply.status,
                                 reply.body.size(), format_headers(reply.headers), reply.body));
  }

  Reply decide(Received request) {
    const std::lock_guard lock(mutex);
    request.number = requests.size();
    request.arrived = std::chrono::steady_clock::now();
    Reply reply = script ? script(request) : Reply{};
    request.status = reply.status;
    requests.push_back(std::move(request));
    return reply;
  }

  Owned<SSL_CTX> tls_{nullptr, SSL_CTX_free};
  Descriptor listener_;
  std::thread acceptor_;
  std::list<std::jthread> workers_;
  std::set<int> open_;
};

Receiver::Receiver(Script script, ReceiverOptions options)
    : server_(std::make_unique<Server>(std::move(script), std::move(options))) {
  if (!server_->options.starts_down) come_up();
}

Receiver::~Receiver() { go_down(); }

std::string Receiver::url(std::string_view path) const {
  return fmt::format("{}://{}{}", server_->options.tls ? "https" : "http", server_->port.url().authority(), path);
}

std::string Receiver::certificate_file() const { return server_->files / "certificate.pem"; }

void Receiver::set_script(Script script) {
  const std::lock_guard lock(server_->mutex);
  server_->script = std::move(script);
}

void Receiver::go_down() { server_->go_down(); }
void Receiver::come_up() { server_->come_up(); }

std::vector<Received> Receiver::requests() const {
  const std::lock_guard lock(server_->mutex);
  return server_->requests;
}

std::size_t Receiver::request_count() const {
  const std::lock_guard lock(server_->mutex);
  return server_->requests.size();
}

std::vector<std::string> Receiver::accepted_bodies() const {
  std::vector<std::string> bodies;
  for (Received& request : requests()) {
    if (request.status / 100 == 2) bodies.push_back(std::move(request.body));
  }
  return bodies;
}

}  // namespace outbox::test
