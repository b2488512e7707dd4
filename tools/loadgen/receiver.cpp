#include "loadgen/receiver.hpp"

#include <array>
#include <utility>

#include <sys/epoll.h>
#include <sys/socket.h>

#include "loadgen/connection.hpp"

namespace loadgen {
namespace {

struct Fault {
  bool takes_payloads;
  std::string_view response;
};

constexpr std::array<Fault, 4> fault_kinds{{
    {false, "HTTP/1.1 500 Internal Server Error\r\nContent-Length: 0\r\n\r\n"},
    {false, "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\n\r\n"},
    {false, {}},
    {true, {}},  // The agent cannot tell this from the one above, so it must send a duplicate.
}};

}  // namespace

class Receiver::Session final : public Connection {
 public:
  explicit Session(Receiver& receiver)
      : Connection(receiver.loop_), receiver_(receiver), delayed_flush_(receiver.loop_, [this] { flush(); }) {}

 private:
  std::size_t on_input(std::string_view input) override {
    const auto request = parse_http(input);
    if (!request) return 0;
    if (!request->body) {
      if (request->expects_continue && !std::exchange(continued_, true)) {
        output() += "HTTP/1.1 100 Continue\r\n\r\n";
        flush();
      }
      return 0;
    }
    continued_ = false;
    send(receiver_.respond(*request));
    return request->size;
  }

  void send(std::string_view response) {
    output() += response;
    if (response.empty()) {
      close();
    } else if (receiver_.options_.delay > Duration::zero()) {
      delayed_flush_.arm(Clock::now() + receiver_.options_.delay);
    } else {
      flush();
    }
  }

  void on_closed() override {
    continued_ = false;
    delayed_flush_.cancel();
    receiver_.closed_sessions_.push_back(this);
  }

  Receiver& receiver_;
  Timer delayed_flush_;
  bool continued_ = false;
};

Receiver::Receiver(EventLoop& loop, Ledger& ledger, const ReceiverOptions& options, std::uint64_t seed)
    : loop_(loop), ledger_(ledger), options_(options), random_(seed), port_(options.port) {}

Receiver::~Receiver() = default;

void Receiver::listen() {
  checked(::listen(port_.fd(), SOMAXCONN), "listen on " + url().authority());
  loop_.watch(port_.fd(), EPOLLIN, *this);
}

void Receiver::on_ready(std::uint32_t /*epoll_events*/) {
  const int fd = accept4(port_.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (fd < 0 && (errno == EAGAIN || errno == ECONNABORTED)) return;
  Descriptor socket(checked(fd, "accept a connection"));

  if (closed_sessions_.empty()) {
    sessions_.push_back(std::make_unique<Session>(*this));
    closed_sessions_.push_back(sessions_.back().get());
  }
  closed_sessions_.back()->adopt(std::move(socket));
  closed_sessions_.pop_back();
}

std::string_view Receiver::respond(const HttpMessage& request) {
  if (random_.fraction() >= options_.fault_share) {
    take(request);
    return "HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n";
  }
  ++faults_;
  const Fault& fault = fault_kinds[random_.next() % fault_kinds.size()];
  if (fault.takes_payloads) take(request);
  return fault.response;
}

void Receiver::take(const HttpMessage& request) {
  const Time now = Clock::now();
  split_payloads(options_.format, *request.body, payloads_);
  for (const std::string_view payload : payloads_) {
    const auto number = ledger_.receive(payload, now);
    if (number && options_.format == Format::single) ledger_.observe_id(*number, request.message_id);
  }
}

}  // namespace loadgen
