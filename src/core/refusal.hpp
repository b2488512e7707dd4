#pragma once

#include <array>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace outbox {

// name, HTTP status
#define OUTBOX_REFUSAL_CODES(X)      \
  X(invalid_json, 400)               \
  X(empty_payload, 400)              \
  X(invalid_encoding, 400)           \
  X(invalid_topic, 400)              \
  X(invalid_header, 400)             \
  X(invalid_event, 400)              \
  X(invalid_request, 400)            \
  X(missing_key, 400)                \
  X(priority_with_ordering_key, 400) \
  X(unauthorized, 401)               \
  X(forbidden, 403)                  \
  X(no_sink, 404)                    \
  X(not_found, 404)                  \
  X(method_not_allowed, 405)         \
  X(conflict, 409)                   \
  X(too_large, 413)                  \
  X(unsupported_encoding, 415)       \
  X(key_reused, 422)                 \
  X(database_capacity, 503)          \
  X(queue_capacity, 503)             \
  X(disk_headroom, 503)              \
  X(overloaded, 503)                 \
  X(store_failed, 503)               \
  X(shutting_down, 503)

#define OUTBOX_ENUMERATOR(name, status) name,
enum class Code { OUTBOX_REFUSAL_CODES(OUTBOX_ENUMERATOR) };
#undef OUTBOX_ENUMERATOR

struct CodeInfo {
  std::string_view name;
  unsigned status;
};

#define OUTBOX_INFO(name, status) CodeInfo{#name, status},
inline constexpr std::array codes{OUTBOX_REFUSAL_CODES(OUTBOX_INFO)};
#undef OUTBOX_INFO

// Why a request was turned down. Thrown before anything has changed; the HTTP server turns it into the reply.
struct Refusal : std::runtime_error {
  Refusal(Code refusal_code, const std::string& sentence) : std::runtime_error(sentence), code(refusal_code) {}
  const CodeInfo& info() const { return codes[static_cast<std::size_t>(code)]; }

  Code code;
  std::optional<std::size_t> line;   // in JSON Lines, from 1
  std::optional<std::size_t> index;  // in an array, from 0
  std::string_view allowed_method;
};

}  // namespace outbox
