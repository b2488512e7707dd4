#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace pull {

struct Reply {
  std::size_t size = 0;  ///< The bytes of input that it took.
  std::uint64_t messages = 0;
  std::uint64_t payload_bytes = 0;
};

/// How a worker talks to one kind of server. The readers return nothing while the reply is incomplete, and throw if it
/// is an error.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void append_claim(std::uint64_t count, std::size_t worker, std::string& out) = 0;

  /// Also appends the request that settles what was claimed.
  virtual std::optional<Reply> read_claim(std::string_view input, std::string& out) = 0;
  virtual std::optional<Reply> read_settlement(std::string_view input) = 0;
};

/// `claim` and `settle` on the sink `default`.
std::unique_ptr<Queue> make_outbox_queue(std::string_view token, bool rejects);

/// `XREADGROUP` and `XACK` on the stream `readings`, in the group `workers`.
std::unique_ptr<Queue> make_redis_queue();

}  // namespace pull
