#include "conformance/valve.hpp"

#include <array>

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>

namespace outbox::test {
namespace {

using Condition = Endpoint::Condition;
using loadgen::Descriptor;

sockaddr_in loopback(std::uint16_t port) { return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}}; }

Descriptor tcp_socket() {
  Descriptor made(loadgen::checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
  const int on = 1;
  setsockopt(made.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return made;
}

// A port of 0 is replaced by the one that the system chose.
Descriptor bound_socket(std::uint16_t& port) {
  Descriptor made = tcp_socket();
  auto address = loopback(port);
  socklen_t size = sizeof address;
  loadgen::checked(bind(made.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
  getsockname(made.get(), reinterpret_cast<sockaddr*>(&address), &size);
  port = ntohs(address.sin_port);
  return made;
}

// Moves what it can without waiting. False once either side has closed.
bool pump(const Descriptor& from, std::string& pending, const Descriptor& to, bool discards) {
  if (pending.empty()) {
    std::array<char, 65536> buffer;
    const auto size = recv(from.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size <= 0) return size < 0 && errno == EAGAIN;
    if (discards) return true;
    pending.assign(buffer.data(), size);
  }
  const auto sent = send(to.get(), pending.data(), pending.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent > 0) pending.erase(0, sent);
  return sent > 0 || errno == EAGAIN;
}

}  // namespace

Valve::Valve(std::uint16_t server_port) : server_port_(server_port), reservation_(bound_socket(port_)) {
  set(Condition::well);
  thread_ = std::jthread([this](const std::stop_token& stop) { relay(stop); });
}

Valve::~Valve() = default;

void Valve::set(Condition condition) {
  const std::lock_guard lock(mutex_);
  if (condition == Condition::down || condition_ != Condition::well) links_.clear();
  if (condition == Condition::down) {
    // The relay's poll may still hold the socket, and closing alone would leave it listening until that returns.
    shutdown(listener_.get(), SHUT_RDWR);
    listener_ = {};
  } else if (condition_ == Condition::down) {
    listener_ = bound_socket(port_);
    loadgen::checked(listen(listener_.get(), SOMAXCONN), "listen");
  }
  condition_ = condition;
}

void Valve::accept_link() {
  if (pollfd waiting{listener_.get(), POLLIN, 0}; poll(&waiting, 1, 0) != 1) return;
  Link link{Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)), tcp_socket()};
  const auto address = loopback(server_port_);
  if (connect(link.server.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    links_.push_back(std::move(link));
}

void Valve::relay(const std::stop_token& stop) {
  // The time-out is how it notices a new condition.
  for (std::vector<pollfd> watched; !stop.stop_requested(); poll(watched.data(), watched.size(), 5)) {
    const std::lock_guard lock(mutex_);
    accept_link();
    std::erase_if(links_, [&](Link& link) {
      return !pump(link.client, link.to_server, link.server, condition_ == Condition::hung) ||
             !pump(link.server, link.to_client, link.client, condition_ != Condition::well);
    });
    watched = {{listener_.get(), POLLIN, 0}};
    for (const Link& link : links_) {
      watched.push_back(link.to_server.empty() ? pollfd{link.client.get(), POLLIN, 0}
                                               : pollfd{link.server.get(), POLLOUT, 0});
      watched.push_back(link.to_client.empty() ? pollfd{link.server.get(), POLLIN, 0}
                                               : pollfd{link.client.get(), POLLOUT, 0});
    }
  }
}

}  // namespace outbox::test
