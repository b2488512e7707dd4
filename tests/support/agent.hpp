#pragma once

#include <atomic>
#include <memory>

#include "core/clock.hpp"
#include "support/process.hpp"
#include "support/wait.hpp"
#include "support/wire.hpp"

namespace outbox::app {
class Agent;
}

namespace outbox::test {

// An agent on loopback with a data directory of its own. Each call makes a connection, so any thread may call.
class TestAgent {
 public:
  // As application/json, unless `headers` name a Content-Type.
  Response post(std::string_view target, std::string_view body, Headers headers = {}) const;
  // As application/x-ndjson.
  Response post_lines(std::string_view target, std::string_view lines, Headers headers = {}) const;
  Response get(std::string_view target) const;

  // On the admin listener, with the token.
  Response admin_get(std::string_view target) const { return admin("GET", target, ""); }
  Response admin_post(std::string_view target, std::string_view body = "") const { return admin("POST", target, body); }
  Json status() const { return admin_get("/v1/status").json(); }
  Json message(const std::string& id) const { return admin_get("/v1/messages/" + id).json(); }
  // One of a sink's numbers in the status, such as "pending".
  std::int64_t count(std::string_view what, std::string_view sink = "default") const {
    return status()["sinks"][sink][what].integer();
  }
  // The value of a series, named with its labels as /metrics prints them. Throws if there is none.
  double metric(std::string_view series) const;
  // Claims and settles all that waits for a pull sink, and returns the payloads' bytes.
  std::vector<std::string> take_payloads(const std::string& sink = "default") const;

  // Runs `outboxd ARGUMENTS --data-dir DIR`.
  Finished command(std::vector<std::string> arguments, std::string input = "") const;

  Scratch scratch;
  const std::string data_dir = scratch / "data";
  const std::string config_file = scratch / "outboxd.toml";
  // Each start changes these.
  http::Address ingest_address, admin_address;
  std::string token;

 protected:
  void configure(std::string_view toml) const { scratch.write("outboxd.toml", toml); }

 private:
  Response admin(std::string_view method, std::string_view target, std::string_view body) const;
};

// The real `outboxd serve`. If it still runs at the end, it must exit with 0 on SIGTERM.
class AgentProcess : public TestAgent {
 public:
  // `extra` adds flags and variables. Unless those say otherwise, it has two shards and ports of the system's choice.
  explicit AgentProcess(std::string_view toml = "", Launch extra = {});
  ~AgentProcess();

  // On the same data, after `kill` or `stop`. Throws, with its log, if it does not come up.
  void start();
  void start(std::string_view toml);
  void kill() { process->kill(); }
  // SIGTERM. Returns the exit code.
  int stop();
  std::string log() const { return process->errors(); }

  Launch launch;
  std::unique_ptr<Process> process;
};

// Stands still until it is moved.
class ManualClock final : public Clock {
 public:
  Duration monotonic() const override { return monotonic_; }
  WallTime wall() const override { return std::chrono::floor<WallTime::duration>(wall_at_zero_.load() + monotonic()); }

  void advance(Duration step) { monotonic_ = monotonic() + step; }
  void set_wall(WallTime time) { wall_at_zero_ = time - monotonic(); }

 private:
  std::atomic<Duration> monotonic_{1h};
  std::atomic<std::chrono::sys_time<Duration>> wall_at_zero_{std::chrono::sys_days(std::chrono::year(2026) / 7 / 1)};
};

// The same agent inside the test's process, with one shard unless the configuration says otherwise, on a manual clock.
class EmbeddedAgent : public TestAgent {
 public:
  explicit EmbeddedAgent(std::string_view toml = "");
  ~EmbeddedAgent();

  // On the same data and clock, stopping first if need be.
  void start();
  void start(std::string_view toml);
  void stop();
  // Moves the clock, and returns once the store has seen the new time.
  void advance(Duration step);

  ManualClock clock;
  Duration grace = 100ms;  // for what is in flight at a stop

 private:
  std::unique_ptr<app::Agent> agent_;
};

// The bytes of a message that the admin API shows.
std::string payload_of(const Json& message);

}  // namespace outbox::test
