#include "loadgen/connection.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/epoll.h>
#include <sys/socket.h>

namespace loadgen {
namespace {

constexpr std::size_t input_size_initial = 4096;

}  // namespace

void Connection::connect(const Address& address) {
  adopt(address.start_connecting());
  if (address.has_tls()) tls_ = start_tls(socket_.get());
  connecting_ = true;
  await_writable(true);
}

void Connection::adopt(Descriptor accepted_socket) {
  socket_ = std::move(accepted_socket);
  loop_.watch(socket_.get(), EPOLLIN, *this);
}

void Connection::close() {
  if (!is_open()) return;
  if (std::exchange(tls_, {nullptr, nullptr})) ERR_clear_error();
  socket_ = Descriptor();
  connecting_ = awaiting_writable_ = false;
  input_size_ = output_sent_ = 0;
  output_.clear();
  on_closed();
}

void Connection::flush() {
  if (!output_.empty()) {
    const std::string_view rest = std::string_view(output_).substr(output_sent_);
    const ssize_t sent = tls_ ? SSL_write(tls_.get(), rest.data(), static_cast<int>(rest.size()))
                              : send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    // A broken connection is left to `receive`, which may first find a reply that says why it broke.
    if (sent > 0) output_sent_ += sent;
  }
  if (output_sent_ == output_.size()) {
    output_.clear();
    output_sent_ = 0;
  }
  await_writable(!output_.empty());
}

void Connection::await_writable(bool wanted) {
  if (std::exchange(awaiting_writable_, wanted) == wanted) return;
  loop_.change(socket_.get(), wanted ? EPOLLIN | EPOLLOUT : EPOLLIN, *this);
}

void Connection::on_ready(std::uint32_t epoll_events) {
  if (tls_ && connecting_) return shake_hands();
  const bool broken = (epoll_events & (EPOLLERR | EPOLLHUP)) != 0;
  if (broken || (epoll_events & EPOLLIN) != 0) receive();
  if (broken || (epoll_events & EPOLLOUT) == 0 || !is_open()) return;
  flush();
  if (std::exchange(connecting_, false)) on_connected();
}

void Connection::shake_hands() {
  if (SSL_do_handshake(tls_.get()) == 1) {
    connecting_ = false;
    await_writable(false);
    return on_connected();
  }
  const int error = SSL_get_error(tls_.get(), -1);
  if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) return close();
  await_writable(error == SSL_ERROR_WANT_WRITE);
}

std::optional<std::size_t> Connection::read_some() {
  if (input_size_ == input_.size()) input_.resize(std::max(input_size_initial, 2 * input_size_));
  char* const space = &input_[input_size_];
  const std::size_t size = input_.size() - input_size_;
  const ssize_t received =
      tls_ ? SSL_read(tls_.get(), space, static_cast<int>(size)) : recv(socket_.get(), space, size, 0);
  if (received > 0) return received;
  const bool must_wait = tls_ ? SSL_get_error(tls_.get(), static_cast<int>(received)) == SSL_ERROR_WANT_READ
                              : received < 0 && errno == EAGAIN;
  return must_wait ? std::optional<std::size_t>(0) : std::nullopt;
}

void Connection::receive() {
  std::optional<std::size_t> received;
  // What OpenSSL has read ahead would cause no further event.
  do {
    received = read_some();
    input_size_ += received.value_or(0);
  } while (received > 0 && tls_ && SSL_has_pending(tls_.get()) == 1);

  std::string_view unread(input_.data(), input_size_);
  while (!unread.empty()) {
    const std::size_t handled = on_input(unread);
    if (!is_open()) return;
    if (handled == 0) break;
    unread.remove_prefix(handled);
  }
  if (unread.data() != input_.data()) std::memmove(input_.data(), unread.data(), unread.size());
  input_size_ = unread.size();
  if (!received) close();
}

}  // namespace loadgen
