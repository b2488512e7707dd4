#pragma once

#include <functional>

#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <curl/curl.h>

#include "runtime/task.hpp"

namespace outbox::http {

// Drives libcurl's transfers from a shard's event loop. libcurl's sockets go into an epoll set of their own, and the
// shard watches only that: libcurl may then close and reuse descriptors as it likes.
class CurlLoop {
 public:
  using OnDone = std::function<void(CURL* transfer, CURLcode result)>;

  CurlLoop(Executor shard, OnDone on_done);
  CurlLoop(const CurlLoop&) = delete;
  CurlLoop& operator=(const CurlLoop&) = delete;
  ~CurlLoop();

  void add(CURL* transfer);
  void remove(CURL* transfer);

  // Told which socket each transfer uses.
  std::function<void(CURL* transfer, int socket)> on_socket;

 private:
  static int watch_socket(CURL* transfer, curl_socket_t socket, int what, void* loop, void* is_watched);
  static int set_timer(CURLM* multi, long milliseconds, void* loop);

  void await_sockets();
  void arm_timer(Timer::time_point due);
  void act(curl_socket_t socket, int events);
  void report_finished();

  OnDone on_done_;
  asio::posix::basic_stream_descriptor<Executor> sockets_;
  Timer timer_;
  Timer::time_point timer_due_ = Timer::time_point::max();  // as libcurl last asked
  Timer::time_point timer_armed_ = Timer::time_point::max();
  bool awaiting_sockets_ = false;
  bool action_is_posted_ = false;
  std::size_t transfers_ = 0;
  CURLM* multi_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();  // handlers may be queued when this is destroyed
};

}  // namespace outbox::http
