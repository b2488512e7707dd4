#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>

#include "http/server/server.hpp"
#include "http/server/tls.hpp"

namespace outbox::http {

using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;

class RequestReader;

// Reads requests from one client and answers them in turn. Owned by one shard.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, Site& site);

  Task<> run();
  // Takes no further request.
  void finish();
  void close();

 private:
  enum class Phase { idle, reading, handling };

  // Gives the reader what has arrived. True once the request is whole.
  bool parse(RequestReader& reader);
  void admit(RequestReader& reader);
  // Refuses if the process holds too much for headers already.
  void account_for_head();
  std::size_t input_allowance() const;
  asio::mutable_buffer space_to_read(const RequestReader& reader);
  bool note_read(asio::mutable_buffer space, std::tuple<boost::system::error_code, std::size_t> result);
  void decrypt(const std::string& received);
  void log_tls_failure(std::string_view why);

  void format_reply(const RequestReader& reader, bool keep_open);
  // Sends what the socket takes without waiting. True if that was all.
  bool try_send();
  Task<bool> send_rest();
  void end_tls();
  Task<> linger();

  void watch_progress();
  void watch_for_hangup(std::function<void()> abandon);

  Socket socket_;
  Site& site_;
  Budget::Share slot_, head_share_, large_buffer_;
  std::size_t head_bytes_held_ = 0;
  bool has_large_buffer_ = false;
  boost::beast::flat_buffer input_;
  std::string output_;
  std::size_t sent_ = 0;
  std::unique_ptr<TlsSession> tls_;  // from the first byte of a handshake on
  Request request_;
  Response response_;

  Phase phase_ = Phase::idle;
  bool over_limit_;
  bool finishing_ = false;
  bool has_stalled_ = false;
  std::function<void()> abandon_;
  // One timer for the connection's life: arming one for each read and write would show in profiles.
  Timer watchdog_;
  Timer::time_point last_progress_;
};

}  // namespace outbox::http
