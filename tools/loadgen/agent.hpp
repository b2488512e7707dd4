#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "loadgen/bodies.hpp"
#include "loadgen/event_loop.hpp"
#include "loadgen/process.hpp"
#include "loadgen/scratch_directory.hpp"
#include "loadgen/socket.hpp"

namespace loadgen {

struct AgentOptions {
  std::filesystem::path executable;
  std::filesystem::path scratch_parent;  ///< Empty for the system's temporary directory.
  std::optional<std::uint64_t> shards;
  bool quick_retries = false;
  bool tls = false;
  std::string token;
  std::string extra_toml;  ///< Follows the sink's table, so keys before any heading are the sink's.
};

/// An outboxd with a scratch directory, ports and a configuration of its own, which all outlast its restarts.
class Agent {
 public:
  Agent(EventLoop& loop, const AgentOptions& options, const Url& receiver, Format format);

  void start();

  /// These two keep the loop running while they wait, and throw if the agent fails or takes longer than `timeout`.
  void await_ready(Duration timeout);
  void stop(Duration timeout);

  /// `kill -9`.
  void kill();

  /// Throws if the agent has ended without being told to.
  void check_alive();

  const Url& url() const { return url_; }

  /// The highest of all the lives that have ended.
  std::uint64_t peak_rss_bytes() const { return peak_rss_bytes_; }

  /// What the filesystem has allocated to the data directory.
  std::uint64_t disk_bytes() const;
  std::string log_tail() const;

 private:
  std::filesystem::path config_path() const { return scratch_.path() / "outboxd.toml"; }
  std::filesystem::path data_path() const { return scratch_.path() / "data"; }
  std::filesystem::path log_path() const { return scratch_.path() / "outboxd.log"; }
  void note_peak_rss();

  EventLoop& loop_;
  std::filesystem::path executable_;
  ScratchDirectory scratch_;
  ReservedPort ingest_port_;
  ReservedPort admin_port_;
  Url url_ = ingest_port_.url();
  std::optional<Process> process_;  // After `scratch_`, so that it dies before its files go.
  bool stopping_ = false;
  std::uint64_t peak_rss_bytes_ = 0;
};

}  // namespace loadgen
