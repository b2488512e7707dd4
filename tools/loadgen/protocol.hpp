#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loadgen/events.hpp"
#include "loadgen/ledger.hpp"

namespace loadgen {

enum class Outcome { acknowledged, refused, in_doubt };

struct Reply {
  Outcome outcome = Outcome::acknowledged;
  std::size_t size = 0;  ///< The bytes of input that it took.
  std::string_view body;
  bool closes = false;
};

struct RequestOptions {
  std::vector<std::string> topics{"readings"};  ///< Taken in turn, one a request.
  std::vector<std::string> headers;             ///< Each as `Name: value`.
  bool json_lines = false;
  bool idempotency_keys = false;
};

/// How a batch of events is offered to one kind of server.
class Protocol {
 public:
  virtual ~Protocol() = default;

  virtual void append_request(Batch batch, std::string& out) = 0;

  /// The reply to `batch` at the front of `input`, once it is complete.
  /// Throws on a reply that shows the load itself to be wrong, such as a 404, since going on would measure nothing.
  virtual std::optional<Reply> parse_reply(Batch batch, std::string_view input) const = 0;
};

/// `POST /ingest/TOPIC`, one request a batch.
std::unique_ptr<Protocol> make_http_protocol(const EventSource& events, const RequestOptions& options,
                                             std::string_view host);

/// `XADD TOPIC * data EVENT`, one command an event and one pipeline a batch.
std::unique_ptr<Protocol> make_redis_protocol(const EventSource& events, const RequestOptions& options);

}  // namespace loadgen
