#pragma once

#include <array>
#include <cerrno>

#include <poll.h>

#include "deliver/sinks/bell.hpp"
#include "deliver/sinks/postgres/failure.hpp"

namespace outbox::deliver::postgres {

// Bounds every wait of a writer's thread.
struct Patience {
  // False if the time ran out first. Throws once the driver is aborted.
  bool wait_for(int descriptor, short events) const {
    std::array<pollfd, 2> watched{{{descriptor, events, 0}, {aborted.descriptor(), POLLIN, 0}}};
    int ready = 0;
    do {
      ready = poll(watched.data(), watched.size(), milliseconds());
    } while (ready < 0 && errno == EINTR);
    if (watched[1].revents != 0) throw out_of_reach("the agent is stopping");
    return ready > 0;
  }

  int milliseconds() const {
    return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(std::min<Duration>(timeout, 24h)).count());
  }

  Duration timeout;
  const Bell& aborted;
};

}  // namespace outbox::deliver::postgres
