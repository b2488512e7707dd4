// Workers that claim and settle a backlog in outboxd or Redis, each with one request in flight.
#include <algorithm>
#include <cstdio>
#include <deque>
#include <stdexcept>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "loadgen/connection.hpp"
#include "queue.hpp"

namespace pull {
namespace {

constexpr std::chrono::minutes time_limit{5};

/// What the workers share.
struct Work {
  std::unique_ptr<Queue> queue;
  std::uint64_t batch = 100;
  std::uint64_t wanted = 0;
  std::uint64_t spoken_for = 0;  ///< Claimed, or asked for in a claim that is not answered yet.
  std::uint64_t settled = 0;
  std::uint64_t payload_bytes = 0;
};

class Worker final : public loadgen::Connection {
 public:
  Worker(loadgen::EventLoop& loop, Work& work, std::size_t number) : Connection(loop), work_(work), number_(number) {}

 private:
  void on_connected() override { claim(); }
  void on_closed() override { throw std::runtime_error("a connection failed"); }

  std::size_t on_input(std::string_view input) override {
    const auto reply = held_ == 0 ? work_.queue->read_claim(input, output()) : work_.queue->read_settlement(input);
    if (!reply) return 0;
    if (held_ == 0) {
      settle(*reply);
    } else {
      finish(*reply);
    }
    return reply->size;
  }

  void claim() {
    asked_ = std::min(work_.batch, work_.wanted - work_.spoken_for);
    if (asked_ == 0) return;
    work_.spoken_for += asked_;
    work_.queue->append_claim(asked_, number_, output());
    flush();
  }

  void settle(const Reply& claimed) {
    if (claimed.messages == 0) throw std::runtime_error("the backlog ran out");
    held_ = claimed.messages;
    work_.spoken_for -= asked_ - held_;
    work_.payload_bytes += claimed.payload_bytes;
    flush();
  }

  void finish(const Reply& settlement) {
    if (settlement.messages != held_) throw std::runtime_error("a claim was settled only in part");
    work_.settled += std::exchange(held_, 0);
    claim();
  }

  Work& work_;
  std::size_t number_;
  std::uint64_t asked_ = 0;
  std::uint64_t held_ = 0;
};

void run(const loadgen::Url& url, std::size_t worker_count, Work& work) {
  loadgen::EventLoop loop;
  const loadgen::Address address(url);
  std::deque<Worker> workers;
  const loadgen::Time began = loadgen::Clock::now();
  while (workers.size() < worker_count) workers.emplace_back(loop, work, workers.size()).connect(address);
  if (!loop.run_until([&] { return work.settled == work.wanted; }, began + time_limit)) {
    throw std::runtime_error("the backlog did not drain in time");
  }
  const double seconds = loadgen::to_seconds(loadgen::Clock::now() - began);
  fmt::print("{{\"settled\":{},\"payload_bytes\":{},\"seconds\":{},\"rate\":{:.0f}}}\n", work.settled,
             work.payload_bytes, seconds, static_cast<double>(work.settled) / seconds);
}

}  // namespace
}  // namespace pull

int main(int argc, char** argv) try {
  pull::Work work;
  std::string url_text;
  std::string token;
  std::size_t workers = 16;
  bool rejects = false;

  CLI::App app("Claims and settles a backlog, and prints the rate as JSON.");
  app.option_defaults()->always_capture_default();
  app.add_option("--url", url_text, "The admin listener's http://HOST:PORT, or redis://HOST:PORT")->required();
  app.add_option("--messages", work.wanted, "How many to settle")->required()->check(CLI::PositiveNumber);
  app.add_option("--batch", work.batch, "Messages a claim")->check(CLI::PositiveNumber);
  app.add_option("--workers", workers, "Each has a connection")->check(CLI::PositiveNumber);
  app.add_option("--token", token, "The admin token");
  app.add_flag("--reject", rejects, "Make dead letters of them");
  CLI11_PARSE(app, argc, argv);

  const auto url = loadgen::parse_url(url_text);
  if (!url) throw std::runtime_error("cannot read the URL " + url_text);
  work.queue = url->redis ? pull::make_redis_queue() : pull::make_outbox_queue(token, rejects);
  pull::run(*url, workers, work);
} catch (const std::exception& error) {
  std::fprintf(stderr, "outbox-bench-pull: %s\n", error.what());
  return 1;
}
