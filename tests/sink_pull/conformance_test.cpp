#include <mutex>

#include <fmt/core.h>

#include "app/data_dir.hpp"
#include "conformance/suite.hpp"
#include "support/agent.hpp"

namespace outbox::test {
namespace {

// A pull worker. The conditions are those of whatever it hands its messages to.
class Worker final : public Endpoint {
 public:
  std::string sink_toml() const override { return "type = 'pull'\nlease = '1s'"; }
  std::size_t oversize() const override { return 100'000; }
  bool has_probe() const override { return false; }

  void meet(const std::string& data_dir) override {
    thread_ = std::jthread([this, files = app::DataDir(data_dir)](const std::stop_token& stop) {
      while (!stop.stop_requested()) work(files);
    });
  }

  void set(Condition condition) override {
    const std::lock_guard lock(mutex_);
    condition_ = condition;
  }

  std::vector<std::string> payloads() override {
    const std::lock_guard lock(mutex_);
    return taken_;
  }

 private:
  // The agent moves to a new port at each start, and may be away.
  static Response call(const app::DataDir& files, std::string_view action, std::string_view body) {
    const auto url = files.read(app::DataDir::admin_url_file);
    const auto address = http::Address::parse(url.substr(url.rfind('/') + 1));
    if (!address) return {};
    const Headers token{{"Authorization", "Bearer " + files.read(app::DataDir::token_file)}};
    return Wire(*address).round_trip(format_request("POST", fmt::format("/v1/sinks/default/{}", action), body, token));
  }

  void work(const app::DataDir& files) {
    const Response claimed = call(files, "claim", R"({"wait":"50ms"})");
    if (claimed.status != 200) return std::this_thread::sleep_for(std::chrono::milliseconds(5));
    std::string results;
    for (const Json& message : claimed.json()["messages"].items()) {
      const auto outcome = handle(payload_of(message));
      if (outcome.empty()) continue;
      results += fmt::format(R"({}{{"id":{},"lease_token":{},"outcome":"{}"}})", results.empty() ? "" : ",",
                             message["id"].raw(), message["lease_token"].raw(), outcome);
    }
    if (!results.empty()) call(files, "settle", R"({"results":[)" + results + "]}");
  }

  // The outcome to report, if any.
  std::string_view handle(std::string payload) {
    const std::lock_guard lock(mutex_);
    if (condition_ == Condition::down) return "unavailable";
    if (condition_ == Condition::hung) return "";
    if (payload.size() >= oversize()) return "rejected";
    taken_.push_back(std::move(payload));
    return condition_ == Condition::mute ? "" : "delivered";
  }

  std::mutex mutex_;
  Condition condition_ = Condition::well;
  std::vector<std::string> taken_;
  std::jthread thread_;
};

INSTANTIATE_TEST_SUITE_P(Pull, Conformance,
                         testing::Values(EndpointType{"pull", [] { return std::make_unique<Worker>(); }}),
                         name_of_type);

}  // namespace
}  // namespace outbox::test
