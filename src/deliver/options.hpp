#pragma once

#include <memory>

#include "core/policy/sink_policy.hpp"
#include "deliver/secrets.hpp"

namespace boost::asio {
class io_context;
}  // namespace boost::asio

namespace outbox::deliver {

class Driver;

// The settings of one type of sink.
struct Destination {
  virtual ~Destination() = default;

  // For logs, and so without secrets: "POST to https://example.com:443".
  virtual std::string describe() const = 0;
  // Never fails or blocks because the destination is unreachable.
  virtual std::unique_ptr<Driver> make_driver(boost::asio::io_context& shard, const SinkPolicy& policy) const = 0;

  Secrets secrets;
};

struct SinkOptions {
  SinkPolicy policy;
  std::shared_ptr<const Destination> destination;  // none for a pull sink
  std::vector<std::string> worker_tokens;          // of a pull sink
  std::uint64_t digest = 0;  // of its settings and the files that they name, by which a reload sees a change
};

}  // namespace outbox::deliver
