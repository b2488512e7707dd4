#include "http/server/server.hpp"

#include "http/server/connection.hpp"

namespace outbox::http {

void Server::adopt(int descriptor, bool is_ipv6) {
  Socket socket(shard_, is_ipv6 ? asio::ip::tcp::v6() : asio::ip::tcp::v4(), descriptor);
  if (!stopping_) tasks_.spawn(serve(std::make_shared<Connection>(std::move(socket), site_)));
}

Task<> Server::serve(std::shared_ptr<Connection> connection) {
  if (stopping_) co_return;
  connections_.insert(connection.get());
  co_await connection->run();
  connection->close();
  connections_.erase(connection.get());
}

Task<> Server::stop(Timer::time_point deadline) {
  stopping_ = true;
  for (Connection* connection : connections_) connection->finish();
  Timer timer(shard_, deadline);
  timer.async_wait([this](boost::system::error_code cancelled) {
    if (cancelled) return;
    for (Connection* connection : connections_) connection->close();
  });
  co_await tasks_.join();
}

}  // namespace outbox::http
