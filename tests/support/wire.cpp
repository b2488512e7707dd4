#include "support/wire.hpp"

#include <csignal>

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>

#include "core/text.hpp"
#include "support/wait.hpp"

namespace outbox::test {
namespace {

// As the agent's own `main` does, for the agents that run in this process, and for OpenSSL.
[[maybe_unused]] const auto previous_handler = std::signal(SIGPIPE, SIG_IGN);

loadgen::Descriptor connect_to(const http::Address& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.ip.c_str(), std::to_string(address.port).c_str(), &hints, &found) != 0) return {};
  loadgen::Descriptor made(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const bool connected = connect(made.get(), found->ai_addr, found->ai_addrlen) == 0;
  freeaddrinfo(found);
  return connected ? std::move(made) : loadgen::Descriptor();
}

}  // namespace

std::string HttpMessage::header(std::string_view name) const {
  const auto found = std::ranges::find_if(headers, [&](const auto& h) { return equal_ignoring_case(h.first, name); });
  return found == headers.end() ? "" : found->second;
}

std::string Response::outcome() const {
  if (!body.starts_with('{')) return std::to_string(status);
  const Json reply = json();
  const Json word = reply["code"].is_null() ? reply["status"] : reply["code"];
  return std::to_string(status) + (word.is_null() ? "" : ' ' + word.text());
}

std::ostream& operator<<(std::ostream& out, const Response& response) {
  return out << response.status << ' ' << printable(response.body, 1000);
}

std::string format_headers(const Headers& headers) {
  std::string text;
  for (const auto& [name, value] : headers) text += fmt::format("{}: {}\r\n", name, value);
  return text;
}

std::string format_request(std::string_view method, std::string_view target, std::string_view body,
                           const Headers& headers) {
  return fmt::format("{} {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n{}\r\n{}", method, target, body.size(),
                     format_headers(headers), body);
}

Wire::Wire(const http::Address& address) : Wire(connect_to(address)) {}

Wire::Wire(loadgen::Descriptor accepted, ssl_st* tls) : socket_(std::move(accepted)), tls_(tls) {
  const timeval limit{.tv_sec = patience.count()};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(descriptor(), SOL_SOCKET, option, &limit, sizeof limit);
  const int on = 1;
  setsockopt(descriptor(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

bool Wire::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto sent = tls_ ? SSL_write(tls_, bytes.data(), static_cast<int>(bytes.size()))
                           : TEMP_FAILURE_RETRY(::send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent <= 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

void Wire::finish_sending() { shutdown(descriptor(), SHUT_WR); }

bool Wire::has_input() const {
  pollfd watched{.fd = descriptor(), .events = POLLIN};
  return !input_.empty() || poll(&watched, 1, 0) > 0;
}

bool Wire::ends() { return input_.empty() && !read_more() && !timed_out_; }

bool Wire::read_more() {
  if (before_each_read) before_each_read();
  const auto held = input_.size();
  input_.resize(held + read_size);
  const auto got = tls_ ? SSL_read(tls_, &input_[held], static_cast<int>(read_size))
                        : TEMP_FAILURE_RETRY(recv(descriptor(), &input_[held], read_size, 0));
  timed_out_ = got < 0 && errno == EAGAIN;
  input_.resize(held + std::max<ssize_t>(got, 0));
  return got > 0;
}

std::optional<HttpMessage> Wire::read_head() {
  std::size_t end = 0;
  while ((end = input_.find("\r\n\r\n")) == std::string::npos) {
    if (!read_more()) return std::nullopt;
  }
  auto head = std::string_view(input_).substr(0, end);
  HttpMessage message{.first_line = std::string(trim(take_until(head, '\n')))};
  while (!head.empty()) {
    auto value = take_until(head, '\n');
    const auto name = take_until(value, ':');
    message.headers.emplace_back(name, trim(value));
  }
  input_.erase(0, end + 4);
  return message;
}

bool Wire::read_body(HttpMessage& message) {
  const std::size_t size = std::stoull('0' + message.header("content-length"));
  while (input_.size() < size) {
    if (!read_more()) return false;
  }
  message.body = input_.substr(0, size);
  input_.erase(0, size);
  return true;
}

Response Wire::read_response(bool has_body) {
  auto message = read_head();
  if (!message || (has_body && !read_body(*message))) return {};
  const int status = std::stoi(message->first_line.substr(message->first_line.find(' ')));
  return {std::move(*message), status};
}

Response Wire::round_trip(std::string_view request) {
  // A refusal may come, and the connection close, before all is sent.
  send(request);
  return read_response();
}

}  // namespace outbox::test
