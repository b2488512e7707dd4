#include "loadgen/event_loop.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <poll.h>
#include <sys/epoll.h>

namespace loadgen {

EventLoop::EventLoop() : epoll_(checked(epoll_create1(EPOLL_CLOEXEC), "create an epoll instance")) {}

void EventLoop::watch(int fd, std::uint32_t epoll_events, Watcher& watcher) {
  control(EPOLL_CTL_ADD, fd, epoll_events, watcher);
}

void EventLoop::change(int fd, std::uint32_t epoll_events, Watcher& watcher) {
  control(EPOLL_CTL_MOD, fd, epoll_events, watcher);
}

void EventLoop::control(int operation, int fd, std::uint32_t epoll_events, Watcher& watcher) {
  epoll_event event{.events = epoll_events, .data = {.ptr = &watcher}};
  checked(epoll_ctl(epoll_.get(), operation, fd, &event), "watch a descriptor");
}

bool EventLoop::run_until(const std::function<bool()>& done, Time deadline) {
  for (Time now = Clock::now(); !done();) {
    if (now >= deadline) return false;
    const Timer* next = earliest_timer();
    wait_and_dispatch(next != nullptr ? std::min(*next->due_, deadline) : deadline);

    now = Clock::now();
    for (Timer* timer = earliest_timer(); timer != nullptr && *timer->due_ <= now; timer = earliest_timer()) {
      timer->cancel();
      timer->action_();
    }
  }
  return true;
}

void EventLoop::wait_and_dispatch(Time deadline) {
  // A fixed rate needs finer waits than epoll_wait's milliseconds.
  const auto wait_ns = std::chrono::nanoseconds(std::max(deadline - Clock::now(), Duration::zero())).count();
  const timespec timeout{.tv_sec = wait_ns / std::nano::den, .tv_nsec = wait_ns % std::nano::den};

  std::array<epoll_event, 256> events;
  const auto wait_ms = static_cast<int>(std::min<std::int64_t>(wait_ns / 1'000'000, 1000));
  pollfd readable{.fd = epoll_.get(), .events = POLLIN};
  if (wait_ms == 0) ppoll(&readable, 1, &timeout, nullptr);
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), wait_ms);
  if (count < 0) {
    if (errno != EINTR) checked(count, "wait for events");
    return;
  }
  for (const epoll_event& event : std::span(events).first(count)) {
    static_cast<Watcher*>(event.data.ptr)->on_ready(event.events);
  }
}

Timer* EventLoop::earliest_timer() const {
  const auto earliest = std::ranges::min_element(armed_timers_, {}, [](const Timer* timer) { return *timer->due_; });
  return earliest == armed_timers_.end() ? nullptr : *earliest;
}

void Timer::arm(Time due) {
  if (!armed()) loop_.armed_timers_.push_back(this);
  due_ = due;
}

void Timer::cancel() {
  if (armed()) std::erase(loop_.armed_timers_, this);
  due_.reset();
}

}  // namespace loadgen
