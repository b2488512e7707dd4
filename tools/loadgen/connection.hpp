#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "loadgen/descriptor.hpp"
#include "loadgen/event_loop.hpp"
#include "loadgen/socket.hpp"
#include "loadgen/tls.hpp"

namespace loadgen {

/// A buffered TCP connection that can be opened again after it closes. An exchange costs one `send` and one `recv`,
/// and allocates nothing once the buffers have grown.
class Connection : private Watcher {
 public:
  explicit Connection(EventLoop& loop) : loop_(loop) {}

  void connect(const Address& address);
  void adopt(Descriptor accepted_socket);
  bool is_open() const { return socket_.is_open(); }

 protected:
  virtual void on_connected() {}

  /// Handles the message at the front of `input` and returns its size, or 0 to wait for more.
  virtual std::size_t on_input(std::string_view input) = 0;

  /// Follows `close`, a failure to connect, and the peer's leaving.
  virtual void on_closed() {}

  /// Append to this, then `flush`.
  std::string& output() { return output_; }
  void flush();
  void close();

 private:
  void on_ready(std::uint32_t epoll_events) final;
  void shake_hands();
  void receive();
  /// Returns 0 if nothing has come, and nothing at the end.
  std::optional<std::size_t> read_some();
  void await_writable(bool wanted);

  EventLoop& loop_;
  Descriptor socket_;
  TlsLink tls_{nullptr, nullptr};
  bool connecting_ = false;
  bool awaiting_writable_ = false;
  std::vector<char> input_;
  std::size_t input_size_ = 0;
  std::string output_;
  std::size_t output_sent_ = 0;
};

}  // namespace loadgen
