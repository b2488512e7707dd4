#include "http/client/curl_loop.hpp"

#include <span>

#include <sys/epoll.h>

namespace outbox::http {

using ErrorCode = boost::system::error_code;

CurlLoop::CurlLoop(Executor shard, OnDone on_done)
    : on_done_(std::move(on_done)),
      sockets_(shard, epoll_create1(EPOLL_CLOEXEC)),
      timer_(shard),
      multi_(curl_multi_init()) {
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, watch_socket);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, set_timer);
  curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  // The default follows the number of transfers just then, and so closes connections in every lull.
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 1024L);
}

CurlLoop::~CurlLoop() {
  on_socket = nullptr;
  curl_multi_cleanup(multi_);
}

void CurlLoop::add(CURL* transfer) {
  ++transfers_;
  curl_multi_add_handle(multi_, transfer);
  await_sockets();
}

void CurlLoop::remove(CURL* transfer) {
  --transfers_;
  curl_multi_remove_handle(multi_, transfer);
}

int CurlLoop::watch_socket(CURL* transfer, curl_socket_t socket, int what, void* loop, void* is_watched) {
  auto& self = *static_cast<CurlLoop*>(loop);
  epoll_event event{
      .events = ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
      .data = {.fd = socket}};
  const int operation = what == CURL_POLL_REMOVE ? EPOLL_CTL_DEL : is_watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
  // A socket that was closed has left the set, even if libcurl has since opened another with its number.
  if (epoll_ctl(self.sockets_.native_handle(), operation, socket, &event) != 0 && operation == EPOLL_CTL_MOD) {
    epoll_ctl(self.sockets_.native_handle(), EPOLL_CTL_ADD, socket, &event);
  }
  if (operation == EPOLL_CTL_ADD) curl_multi_assign(self.multi_, socket, loop);
  if (what != CURL_POLL_REMOVE && self.on_socket) self.on_socket(transfer, socket);
  return 0;
}

int CurlLoop::set_timer(CURLM* /*multi*/, long milliseconds, void* loop) {
  auto& self = *static_cast<CurlLoop*>(loop);
  self.timer_due_ = Timer::time_point::max();
  if (milliseconds > 0) {
    self.timer_due_ = Timer::clock_type::now() + std::chrono::milliseconds(milliseconds);
    self.arm_timer(self.timer_due_);
  } else if (milliseconds == 0 && !std::exchange(self.action_is_posted_, true)) {
    asio::post(self.timer_.get_executor(), [&self, alive = std::weak_ptr(self.alive_)] {
      if (alive.expired()) return;
      self.action_is_posted_ = false;
      self.act(CURL_SOCKET_TIMEOUT, 0);
      self.report_finished();
    });
  }
  return 0;
}

// libcurl moves its timer several times a request, nearly always later. Only an earlier time is worth a system call.
void CurlLoop::arm_timer(Timer::time_point due) {
  if (due >= timer_armed_) return;
  timer_.expires_at(timer_armed_ = due);
  timer_.async_wait([this, alive = std::weak_ptr(alive_)](ErrorCode cancelled) {
    if (cancelled || alive.expired()) return;
    timer_armed_ = Timer::time_point::max();
    if (timer_due_ > Timer::clock_type::now()) return arm_timer(timer_due_);
    timer_due_ = Timer::time_point::max();
    act(CURL_SOCKET_TIMEOUT, 0);
    report_finished();
  });
}

void CurlLoop::await_sockets() {
  if (transfers_ == 0 || std::exchange(awaiting_sockets_, true)) return;
  sockets_.async_wait(asio::posix::descriptor_base::wait_read,
                      [this, alive = std::weak_ptr(alive_)](ErrorCode cancelled) {
                        if (cancelled || alive.expired()) return;
                        std::array<epoll_event, 64> events;
                        const int ready = epoll_wait(sockets_.native_handle(), events.data(), events.size(), 0);
                        for (const epoll_event& event : std::span(events).first(std::max(ready, 0))) {
                          // Given no events, libcurl polls the socket itself, and so finds out what an error or a
                          // hang-up was.
                          act(event.data.fd, ((event.events & EPOLLIN) != 0 ? CURL_CSELECT_IN : 0) |
                                                 ((event.events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0));
                        }
                        awaiting_sockets_ = false;
                        await_sockets();
                        report_finished();
                      });
}

void CurlLoop::act(curl_socket_t socket, int events) {
  int running = 0;
  curl_multi_socket_action(multi_, socket, events, &running);
}

void CurlLoop::report_finished() {
  const std::weak_ptr alive(alive_);
  int left = 0;
  while (const CURLMsg* message = alive.expired() ? nullptr : curl_multi_info_read(multi_, &left)) {
    on_done_(message->easy_handle, message->data.result);
  }
}

}  // namespace outbox::http
