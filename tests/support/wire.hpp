#pragma once

#include <functional>
#include <optional>
#include <ostream>

#include "http/server/address.hpp"
#include "loadgen/descriptor.hpp"
#include "support/json.hpp"

struct ssl_st;

namespace outbox::test {

using Headers = std::vector<std::pair<std::string, std::string>>;

// An HTTP request or reply, as it arrived.
struct HttpMessage {
  // Empty if there is none. Any letter case will do.
  std::string header(std::string_view name) const;
  Json json() const { return Json(body); }

  std::string first_line;
  Headers headers;
  std::string body;
};

struct Response : HttpMessage {
  // Such as "202 queued" or "400 invalid_json": the status, and the body's "code" or else its "status".
  std::string outcome() const;
  std::string id() const { return json()["message_id"].text(); }
  std::vector<std::string> ids() const { return json()["message_ids"].texts(); }

  int status = 0;  // 0 if the connection failed or ended first
};

std::ostream& operator<<(std::ostream& out, const Response& response);

std::string format_headers(const Headers& headers);
// With a Content-Length.
std::string format_request(std::string_view method, std::string_view target, std::string_view body = "",
                           const Headers& headers = {});

// A blocking TCP connection. No read or write waits longer than `patience`.
class Wire {
 public:
  // If it cannot connect, it acts as one that was closed.
  explicit Wire(const http::Address& address);
  explicit Wire(loadgen::Descriptor accepted, ssl_st* tls = nullptr);

  // False if the other side has gone.
  bool send(std::string_view bytes);
  void finish_sending();

  // Whether a byte, or the end, could be read right now.
  bool has_input() const;
  // Waits for the other side. True if it closes with nothing more to say.
  bool ends();

  Response read_response(bool has_body = true);
  Response round_trip(std::string_view request);

  std::optional<HttpMessage> read_head();
  // By its Content-Length. False if it is cut short.
  bool read_body(HttpMessage& message);

  int descriptor() const { return socket_.get(); }

  std::size_t read_size = 64 * 1024;
  std::function<void()> before_each_read;

 private:
  bool read_more();

  loadgen::Descriptor socket_;
  ssl_st* tls_ = nullptr;
  std::string input_;
  bool timed_out_ = false;
};

}  // namespace outbox::test
