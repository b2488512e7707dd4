#include "http/server/connection.hpp"

#include "core/log.hpp"
#include "core/text.hpp"
#include "http/server/request_reader.hpp"

namespace outbox::http {
namespace {

using ErrorCode = boost::system::error_code;

constexpr std::size_t read_size_min = 2 * KiB;
constexpr std::size_t read_size_usual = 8 * KiB;
constexpr std::size_t read_size_max = 32 * KiB;
// Every connection has this much without asking, so that large headers cannot starve small ones.
constexpr std::size_t free_head_bytes = 8 * KiB;

// How long a refused client may go on sending before the connection is cut.
constexpr Duration linger_time = 2s;

}  // namespace

Connection::Connection(Socket socket, Site& site)
    : socket_(std::move(socket)),
      site_(site),
      slot_(site.limits.connections),
      head_share_(site.limits.head_bytes),
      large_buffer_(site.limits.large_buffers),
      request_(site.limits.body_bytes),
      over_limit_(!slot_.try_add(1)),
      watchdog_(socket_.get_executor()),
      last_progress_(Timer::clock_type::now()) {
  ErrorCode already_reset;
  socket_.set_option(asio::ip::tcp::no_delay(true), already_reset);
  socket_.non_blocking(true, already_reset);
  request_.on_abandonment = [this](std::function<void()> abandon) { watch_for_hangup(std::move(abandon)); };
}

Task<> Connection::run() {
  // A refusal would cost a handshake, which is what the limit is there to bound.
  if (over_limit_ && site_.tls) co_return log_tls_failure("there are too many connections");
  watch_progress();
  for (bool keep_open = true; keep_open;) {
    RequestReader reader(request_);
    phase_ = Phase::idle;
    try {
      if (over_limit_) throw Refusal(Code::overloaded, "there are too many connections; try again shortly");
      while (!parse(reader)) {
        if (!try_send()) {
          if (!co_await send_rest()) co_return;
        }
        if (tls_ && tls_->has_ended()) co_return co_await linger();
        const auto space = space_to_read(reader);
        if (note_read(space, co_await socket_.async_read_some(space, use_task_with_error))) continue;
        if (!has_stalled_) co_return;
        throw Refusal(Code::invalid_request,
                      "the rest of the request did not come within " + format_duration(site_.limits.without_progress));
      }
      phase_ = Phase::handling;
      co_await site_.service.handle(request_, response_);
    } catch (const Refusal& refusal) {
      response_.refuse(refusal);
      if (has_stalled_) response_.status = 408;
      site_.service.note_refusal(refusal.code, response_);
    }
    phase_ = Phase::reading;
    if (ErrorCode closed; std::exchange(abandon_, nullptr)) socket_.cancel(closed);

    keep_open = reader.is_done() && reader.keep_alive() && !finishing_ && !has_stalled_;
    format_reply(reader, keep_open);
    if (!try_send()) {
      if (!co_await send_rest()) co_return;
    }
    if (!reader.is_done() || (!keep_open && input_.size() > 0)) co_await linger();
    // The commit's other replies go out first. By then the next request has often come, which saves an empty read.
    if (input_.size() == 0) co_await asio::post(socket_.get_executor(), use_task);
    keep_open = keep_open && !finishing_;
  }
}

bool Connection::parse(RequestReader& reader) {
  const auto unread = [this] {
    return std::string_view(static_cast<const char*>(input_.data().data()), input_.size());
  };
  if (!reader.is_header_done()) {
    input_.consume(reader.read_head(unread()));
    if (reader.got_some()) phase_ = Phase::reading;
    if (!reader.is_header_done()) return false;
    admit(reader);
  }
  input_.consume(reader.read_body(unread()));
  return reader.is_done();
}

void Connection::admit(RequestReader& reader) {
  try {
    if (tls_ && !tls_->is_trusted_by(site_.tls)) {
      finishing_ = true;
      throw Refusal(Code::unauthorized, "this listener now needs a client certificate that this connection lacks");
    }
    if (finishing_) throw Refusal(Code::shutting_down, "the agent is shutting down");
    account_for_head();
    reader.limit_body(site_.service.admit(request_));
  } catch (const Refusal&) {
    // A body that is already here can be passed over, which keeps the connection usable.
    if (const auto length = reader.content_length(); length && *length <= input_.size()) {
      reader.limit_body(*length);
      parse(reader);
    }
    throw;
  }
  const auto expect = reader.is_done() || reader.is_http_1_0() ? std::nullopt : request_.header("expect");
  if (expect && equal_ignoring_case(*expect, "100-continue") && input_.size() == 0) {
    const auto start = output_.size();
    output_ += "HTTP/1.1 100 Continue\r\n\r\n";
    if (tls_) tls_->encrypt_from(start);
  }
}

std::size_t Connection::input_allowance() const { return (has_large_buffer_ ? read_size_max : read_size_usual) + KiB; }

void Connection::account_for_head() {
  const auto held = std::max(input_.capacity(), input_allowance()) - input_allowance() + request_.header_bytes_held();
  const auto excess = std::max(held, free_head_bytes) - free_head_bytes;
  if (excess == head_bytes_held_) return;
  head_share_.release();
  head_bytes_held_ = head_share_.try_add(excess) ? excess : 0;
  if (head_bytes_held_ != excess)
    throw Refusal(Code::overloaded, "too many requests with large headers are in progress; try again shortly");
}

asio::mutable_buffer Connection::space_to_read(const RequestReader& reader) {
  // The buffer grows only for clients that send much, and only for so many of them.
  const std::size_t expected = reader.is_header_done() ? reader.content_length().value_or(read_size_max) + KiB : 0;
  if (expected > read_size_usual && !has_large_buffer_) has_large_buffer_ = large_buffer_.try_add(1);
  const std::size_t wanted = std::clamp(expected, read_size_min, input_allowance() - KiB);
  if (input_.capacity() > input_allowance() && input_.size() <= KiB) input_.shrink_to_fit();
  const auto space = input_.prepare(std::max(wanted, input_.capacity() - input_.size()));
  account_for_head();
  return space;
}

bool Connection::note_read(asio::mutable_buffer space, std::tuple<ErrorCode, std::size_t> result) {
  const auto [error, size] = result;
  if (error) return false;
  last_progress_ = Timer::clock_type::now();
  if (site_.tls) {
    // A copy, because the plain text goes where this lies.
    decrypt(std::string(static_cast<const char*>(space.data()), size));
  } else {
    input_.commit(size);
  }
  return true;
}

void Connection::decrypt(const std::string& received) {
  if (!tls_ && !TlsSession::starts_handshake(received.front())) {
    log_tls_failure("it speaks plain HTTP; its URL must start with https://");
    throw Refusal(Code::invalid_request, "this listener speaks TLS, not plain HTTP; use https://");
  }
  if (!tls_) tls_ = std::make_unique<TlsSession>(site_.tls, output_);
  tls_->decrypt(received, input_);
  if (!tls_->failure().empty()) log_tls_failure(tls_->failure());
}

void Connection::log_tls_failure(std::string_view why) {
  ErrorCode gone;
  site_.tls_failures.write(log::Level::warning, fmt::format("TLS with {} on port {} failed: {}",
                                                            socket_.remote_endpoint(gone).address().to_string(),
                                                            socket_.local_endpoint(gone).port(), why));
}

void Connection::format_reply(const RequestReader& reader, bool keep_open) {
  if (log::enabled(log::Level::debug)) {
    log::at(log::Level::debug, "{} {} {}", request_.method, printable(request_.path()), response_.status);
  }
  if (!keep_open) response_.extra_headers += "Connection: close\r\n";
  if (keep_open && reader.is_http_1_0()) response_.extra_headers += "Connection: keep-alive\r\n";
  const auto start = output_.size();
  response_.append_head(output_);
  if (!reader.is_header_done() || request_.method != "HEAD") output_ += response_.body;
  if (tls_) tls_->encrypt_from(start);
  request_.clear();
  response_.clear();
}

bool Connection::try_send() {
  if (output_.empty()) return true;
  ErrorCode would_block_or_closed;
  sent_ += socket_.write_some(asio::buffer(output_) + sent_, would_block_or_closed);
  last_progress_ = Timer::clock_type::now();
  if (sent_ < output_.size()) return false;
  sent_ = 0;
  output_.clear();
  if (output_.capacity() > 8 * KiB) output_.shrink_to_fit();
  return true;
}

Task<bool> Connection::send_rest() {
  do {
    const auto [error, size] = co_await socket_.async_write_some(asio::buffer(output_) + sent_, use_task_with_error);
    if (error) co_return false;
    sent_ += size;
  } while (!try_send());
  co_return true;
}

void Connection::end_tls() {
  if (!tls_ || !output_.empty()) return;
  tls_->say_goodbye();
  try_send();
}

// Closing with input unread would reset the connection, and the client might never see the reply.
Task<> Connection::linger() {
  has_stalled_ = true;  // so that the watchdog closes, with no more to say
  end_tls();
  ErrorCode error;
  socket_.shutdown(Socket::shutdown_send, error);
  last_progress_ = Timer::clock_type::now() + linger_time - site_.limits.without_progress;
  watch_progress();
  input_.clear();
  input_.shrink_to_fit();
  head_share_.release();
  thread_local std::array<char, read_size_max> discarded;
  while (!error)
    std::tie(error, std::ignore) = co_await socket_.async_read_some(asio::buffer(discarded), use_task_with_error);
}

void Connection::finish() {
  finishing_ = true;
  ErrorCode closed;
  // A request that has arrived but is not yet read still gets its refusal.
  if (phase_ == Phase::idle && socket_.available(closed) == 0) close();
  if (abandon_) abandon_();
}

void Connection::close() {
  end_tls();
  ErrorCode closed;
  socket_.close(closed);
  watchdog_.cancel();
}

void Connection::watch_progress() {
  watchdog_.expires_at(last_progress_ + site_.limits.without_progress);
  watchdog_.async_wait([self = shared_from_this()](ErrorCode cancelled) {
    if (cancelled || !self->socket_.is_open()) return;
    const auto now = Timer::clock_type::now();
    if (self->phase_ == Phase::handling) self->last_progress_ = now;
    if (now - self->last_progress_ >= self->site_.limits.without_progress) {
      if (self->phase_ == Phase::idle || std::exchange(self->has_stalled_, true)) return self->close();
      // A request that was begun is told why it ends.
      ErrorCode closed;
      self->socket_.cancel(closed);
      self->last_progress_ = now;
    }
    self->watch_progress();
  });
}

void Connection::watch_for_hangup(std::function<void()> abandon) {
  abandon_ = std::move(abandon);
  if (finishing_) return abandon_();
  socket_.async_wait(Socket::wait_read, [self = shared_from_this()](ErrorCode error) {
    if (error || !self->abandon_) return;
    char next = 0;
    self->socket_.receive(asio::buffer(&next, 1), Socket::message_peek, error);
    // Under TLS a goodbye is bytes too. Taking a pipelined request for one only ends the wait early.
    if (error ? error != asio::error::would_block : self->tls_ != nullptr) self->abandon_();
  });
}

}  // namespace outbox::http
