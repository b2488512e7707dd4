#include "loadgen/connection.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <sys/epoll.h>
#include <sys/socket.h>

namespace loadgen {
namespace {

constexpr std::size_t input_size_initial = 4096;

}  // namespace

void Connection::connect(const Address& address) {
  adopt(address.start_connecting());
  connecting_ = true;
  await_writable(true);
}

void Connection::adopt(Descriptor accepted_socket) {
  socket_ = std::move(accepted_socket);
  loop_.watch(socket_.get(), EPOLLIN, *this);
}

void Connection::close() {
  if (!is_open()) return;
  socket_ = Descriptor();
  connecting_ = awaiting_writable_ = false;
  input_size_ = output_sent_ = 0;
  output_.clear();
  on_closed();
}

void Connection::flush() {
  if (!output_.empty()) {
    const ssize_t sent = send(socket_.get(), &output_[output_sent_], output_.size() - output_sent_, MSG_NOSIGNAL);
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
  const bool broken = (epoll_events & (EPOLLERR | EPOLLHUP)) != 0;
  if (broken || (epoll_events & EPOLLIN) != 0) receive();
  if (broken || (epoll_events & EPOLLOUT) == 0 || !is_open()) return;
  flush();
  if (std::exchange(connecting_, false)) on_connected();
}

void Connection::receive() {
  if (input_size_ == input_.size()) input_.resize(std::max(input_size_initial, 2 * input_size_));
  const ssize_t received = recv(socket_.get(), &input_[input_size_], input_.size() - input_size_, 0);
  if (received <= 0) {
    if (received == 0 || errno != EAGAIN) close();
    return;
  }

  std::string_view unread(input_.data(), input_size_ + received);
  while (!unread.empty()) {
    const std::size_t handled = on_input(unread);
    if (!is_open()) return;
    if (handled == 0) break;
    unread.remove_prefix(handled);
  }
  if (unread.data() != input_.data()) std::memmove(input_.data(), unread.data(), unread.size());
  input_size_ = unread.size();
}

}  // namespace loadgen
