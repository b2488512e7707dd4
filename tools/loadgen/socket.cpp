#include "loadgen/socket.hpp"

#include <cstring>
#include <stdexcept>

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "loadgen/text.hpp"

namespace loadgen {
namespace {

void enable(const Descriptor& socket, int level, int option) {
  const int on = 1;
  checked(setsockopt(socket.get(), level, option, &on, sizeof on), "set a socket option");
}

/// Sockets accepted from this one inherit `TCP_NODELAY`.
Descriptor open_socket(int family) {
  Descriptor socket(checked(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "open a socket"));
  enable(socket, IPPROTO_TCP, TCP_NODELAY);
  return socket;
}

}  // namespace

std::optional<Url> parse_url(std::string_view text) {
  const bool redis = text.starts_with("redis://");
  const bool tls = text.starts_with("https://");
  if (!redis && !tls && !text.starts_with("http://")) return std::nullopt;
  text.remove_prefix(text.find("//") + 2);
  if (text.ends_with('/')) text.remove_suffix(1);

  const std::size_t colon = text.rfind(':');
  if (colon == 0 || colon == std::string_view::npos) return std::nullopt;
  const auto port = parse_integer<std::uint16_t>(text.substr(colon + 1));
  if (!port) return std::nullopt;
  return Url{.redis = redis, .host = std::string(text.substr(0, colon)), .port = *port, .tls = tls};
}

Address::Address(const Url& url) : has_tls_(url.tls) {
  const std::string host = url.host.starts_with('[') ? url.host.substr(1, url.host.size() - 2) : url.host;
  int error = 0;
  for (const int family : {AF_INET, AF_INET6}) {
    const addrinfo hints{.ai_family = family, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    error = getaddrinfo(host.c_str(), std::to_string(url.port).c_str(), &hints, &found);
    if (error != 0) continue;
    size_ = found->ai_addrlen;
    std::memcpy(&storage_, found->ai_addr, size_);
    freeaddrinfo(found);
    return;
  }
  throw std::runtime_error("cannot resolve " + url.host + ": " + gai_strerror(error));
}

Descriptor Address::start_connecting() const {
  Descriptor socket = open_socket(storage_.ss_family);
  const int result = connect(socket.get(), reinterpret_cast<const sockaddr*>(&storage_), size_);
  if (result < 0 && errno != EINPROGRESS && errno != ECONNREFUSED) checked(result, "connect");
  return socket;
}

ReservedPort::ReservedPort(std::uint16_t port) : socket_(open_socket(AF_INET)) {
  enable(socket_, SOL_SOCKET, SO_REUSEADDR);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  checked(bind(fd(), reinterpret_cast<sockaddr*>(&address), size), "bind port " + std::to_string(port));
  checked(getsockname(fd(), reinterpret_cast<sockaddr*>(&address), &size), "read a socket's address");
  url_.port = ntohs(address.sin_port);
}

}  // namespace loadgen
