#include "http/server/listener.hpp"

#include <boost/asio/ip/tcp.hpp>

#include "core/log.hpp"
#include "core/text.hpp"

namespace outbox::http {

using asio::ip::tcp;

std::optional<Address> Address::parse(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  auto host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.empty()) host = "0.0.0.0";
  if (equal_ignoring_case(host, "localhost")) host = "127.0.0.1";
  boost::system::error_code error;
  const auto ip = asio::ip::make_address(std::string(host), error);
  const auto port = parse_count(text.substr(colon + 1));
  if (error || ip.is_v6() != bracketed || !port || *port > 65535) return std::nullopt;
  return Address{ip.to_string(), static_cast<std::uint16_t>(*port)};
}

bool Address::is_loopback() const { return asio::ip::make_address(ip).is_loopback(); }

std::string Address::text() const {
  return ip.find(':') == std::string::npos ? fmt::format("{}:{}", ip, port) : fmt::format("[{}]:{}", ip, port);
}

std::string Address::local_url(bool has_tls) const {
  return (has_tls ? "https://" : "http://") + Address{ip == "0.0.0.0" ? "127.0.0.1"
                                                      : ip == "::"    ? "::1"
                                                                      : ip,
                                                      port}
                                                  .text();
}

struct Listener::Acceptor : asio::basic_socket_acceptor<tcp, Executor> {
  using basic_socket_acceptor::basic_socket_acceptor;
};

Listener::Listener(Executor shard, const Address& address) : address_(address) {
  try {
    acceptor_ = std::make_unique<Acceptor>(shard, tcp::endpoint(asio::ip::make_address(address.ip), address.port));
    address_.port = acceptor_->local_endpoint().port();
  } catch (const boost::system::system_error& error) {
    const bool in_use = error.code() == asio::error::address_in_use;
    throw std::runtime_error(fmt::format("cannot listen on {}: {}{}", address.text(), error.code().message(),
                                         in_use ? "; is another outboxd running?" : ""));
  }
}

Listener::~Listener() = default;

Task<> Listener::accept_for(std::vector<Server*> servers) {
  const bool is_ipv6 = asio::ip::make_address(address_.ip).is_v6();
  Timer pause(acceptor_->get_executor());
  log::Summary failures;
  for (std::size_t turn = 0; acceptor_->is_open(); ++turn) {
    auto [error, socket] = co_await acceptor_->async_accept(use_task_with_error);
    if (!error) {
      Server* server = servers[turn % servers.size()];
      asio::post(server->executor(),
                 [server, is_ipv6, descriptor = socket.release()] { server->adopt(descriptor, is_ipv6); });
    } else if (acceptor_->is_open()) {
      // Out of descriptors, most likely; trying again at once would spin.
      failures.write(log::Level::error, fmt::format("cannot accept on {}: {}", address_.text(), error.message()));
      pause.expires_after(50ms);
      co_await pause.async_wait(use_task);
    }
  }
}

void Listener::close() { acceptor_->close(); }

}  // namespace outbox::http
