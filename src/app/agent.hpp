#pragma once

#include <memory>

#include "app/config/config.hpp"

namespace outbox::app {

// The running product: the store thread, the shards, and on them the listeners and publishers.
class Agent {
 public:
  // Serving by the time it returns. Throws, with the cause, if it cannot own its data directory or its ports.
  explicit Agent(const Config& config, const Clock& clock = system_clock());
  // Stops accepting, gives what is in flight `grace` to finish, and closes the store.
  ~Agent();

  const http::Address& ingest_address() const;
  const http::Address& admin_address() const;

  // Reads the configuration again, in the background, and logs the outcome.
  void start_reload();

  Duration grace = 8s;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace outbox::app
