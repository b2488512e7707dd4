#pragma once

#include <array>
#include <system_error>

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "deliver/sinks/postgres/failure.hpp"

namespace outbox::deliver::postgres {

// A flag that any thread may raise, and that `poll` can wait for.
class Flag {
 public:
  Flag() {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  }
  Flag(const Flag&) = delete;
  Flag& operator=(const Flag&) = delete;
  ~Flag() { close(descriptor_); }

  void raise() const { eventfd_write(descriptor_, 1); }
  int descriptor() const { return descriptor_; }

 private:
  int descriptor_ = eventfd(0, EFD_CLOEXEC);
};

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
  const Flag& aborted;
};

}  // namespace outbox::deliver::postgres
