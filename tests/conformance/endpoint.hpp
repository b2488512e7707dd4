#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace outbox::test {

// A destination on loopback, for the tests that every type of sink must pass. It starts up and well.
//
// The tests post small JSON objects on the topic "conformance", some with ordering keys.
class Endpoint {
 public:
  enum class Condition {
    well,
    down,  // cuts its connections and refuses new ones, and keeps what it has taken
    mute,  // takes messages but withholds the acknowledgement
    hung,  // keeps connections open, but neither takes nor says anything
  };

  virtual ~Endpoint() = default;

  // The keys of the sink's table that belong to its type, `type` included, each on a line.
  virtual std::string sink_toml() const = 0;
  // "NAME=value", for every run of the agent.
  virtual std::vector<std::string> environment() const { return {}; }
  // For a destination that calls the agent, once that runs.
  virtual void meet(const std::string& /*data_dir*/) {}
  virtual bool has_probe() const { return true; }
  virtual void set(Condition condition) = 0;
  // False for a condition that makes no sense here; its test is then skipped.
  virtual bool can_be(Condition /*condition*/) const { return true; }

  // Every payload that it has taken, with repeats. Those of one ordering key are in the order of arrival.
  // Spacing and the order of members may differ from what was posted.
  virtual std::vector<std::string> payloads() = 0;
  // A JSON object of this size is too large for it, and one of a hundredth the size is not. 0 if it has no limit.
  virtual std::size_t oversize() const = 0;
};

struct EndpointType {
  std::string name;
  std::function<std::unique_ptr<Endpoint>()> make;
};

}  // namespace outbox::test
