#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "loadgen/options.hpp"
#include "loadgen/progress.hpp"

namespace loadgen {

/// Makes `SIGINT`, `SIGTERM` and `SIGHUP` fail the running step, so that the agent and its files are cleaned up.
void catch_interruptions();

/// The parts of a run, wired together, and the steps that scenarios are written in.
/// Every step gives up after `Options::timeout` without progress. A step that fails throws.
class Rig {
 public:
  Rig(const Options& options, Report& report);

  /// Names what is going on, for the progress line.
  void announce(std::string phase) { phase_ = std::move(phase); }

  /// Starts the agent, unless the server is somebody else's, and waits until it is ready.
  void start_agent();

  /// Stops the agent cleanly, if it is ours, and reports what it used.
  void stop_agent();

  void bring_receiver_up();
  void start_load();
  void wait(Duration duration);

  /// Waits until the load gets one more acknowledgement.
  void await_acknowledgement();

  /// Waits for the load to end, and reports its rate and latency.
  void finish_load();

  /// Gets one more event acknowledged, outside the load's figures.
  void send_one();

  /// Waits until everything owed has arrived, or deliveries cease, and reports rates and losses.
  void drain();

  /// Reports the ledger's counts, and every broken promise among them as a problem. Valid after a failed step too.
  void report_ledger();

  Agent& agent() { return *agent_; }
  Producer& load() { return *load_; }
  const Tally& tally() const { return ledger_.tally(); }
  std::string agent_log_tail() const { return agent_ ? agent_->log_tail() : ""; }

 private:
  Url target() const { return agent_ ? agent_->url() : *options_.url; }
  void supervise();
  void run_producer(const Producer& producer, const std::function<bool()>& done);

  /// Runs the loop until `done`, or until `patience` passes with no change in `counter`. Returns whether it is done.
  bool run_while_advancing(const std::function<bool()>& done, const std::uint64_t& counter, Duration patience);

  const Options& options_;
  Report& report_;
  EventLoop loop_;
  EventSource events_;
  Ledger ledger_;
  Receiver receiver_;
  std::optional<Agent> agent_;
  std::unique_ptr<Protocol> protocol_;
  std::optional<Producer> load_;
  bool receiver_up_ = false;
  std::string phase_ = "starting";
  Progress progress_;
  Timer supervision_;
};

}  // namespace loadgen
