#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "loadgen/descriptor.hpp"
#include "loadgen/units.hpp"

namespace loadgen {

class Timer;

/// Told when its descriptor is ready. Destroy one only between turns of the loop.
class Watcher {
 public:
  Watcher() = default;
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  virtual ~Watcher() = default;

  virtual void on_ready(std::uint32_t epoll_events) = 0;
};

/// Level-triggered epoll with timers. The whole tool runs on one of these, in one thread: it shares the machine with
/// the server that it measures, and the ledger needs no lock.
class EventLoop {
 public:
  EventLoop();

  /// Closing the descriptor ends the watch.
  void watch(int fd, std::uint32_t epoll_events, Watcher& watcher);
  void change(int fd, std::uint32_t epoll_events, Watcher& watcher);

  /// Handles events until `done`, which is asked after every turn, or the deadline. Returns whether it is done.
  bool run_until(const std::function<bool()>& done, Time deadline);

 private:
  friend class Timer;

  void control(int operation, int fd, std::uint32_t epoll_events, Watcher& watcher);
  void wait_and_dispatch(Time deadline);
  Timer* earliest_timer() const;

  Descriptor epoll_;
  std::vector<Timer*> armed_timers_;  // Few at a time, so a scan beats a heap.
};

/// Calls its action once for each time that it is armed.
class Timer {
 public:
  Timer(EventLoop& loop, std::function<void()> action) : loop_(loop), action_(std::move(action)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  /// Replaces any earlier time.
  void arm(Time due);
  void cancel();
  bool armed() const { return due_.has_value(); }

 private:
  friend class EventLoop;

  EventLoop& loop_;
  std::function<void()> action_;
  std::optional<Time> due_;
};

}  // namespace loadgen
