#pragma once

#include <memory>
#include <vector>

#include "http/server/address.hpp"
#include "http/server/server.hpp"

namespace outbox::http {

// Accepts on one shard and deals the connections out to all. SO_REUSEPORT would spare the hand-over, but would also
// let a second agent share the port unnoticed.
class Listener {
 public:
  // Binds, or throws an error that names the address and the cause.
  Listener(Executor shard, const Address& address);
  ~Listener();

  // With the port that was bound.
  const Address& address() const { return address_; }

  // Ends after `close`. Both belong to the listener's shard.
  Task<> accept_for(std::vector<Server*> servers);
  void close();

 private:
  struct Acceptor;

  std::unique_ptr<Acceptor> acceptor_;
  Address address_;
};

}  // namespace outbox::http
