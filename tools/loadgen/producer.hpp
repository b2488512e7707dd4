#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loadgen/event_loop.hpp"
#include "loadgen/histogram.hpp"
#include "loadgen/ledger.hpp"
#include "loadgen/protocol.hpp"
#include "loadgen/socket.hpp"

namespace loadgen {

/// With neither `messages` nor `duration`, the load runs until it is stopped.
struct LoadOptions {
  std::uint64_t connections = 64;
  std::uint64_t batch = 1;
  std::optional<double> rate;             ///< Events a second. Without it, each reply prompts the next request.
  std::optional<std::uint64_t> messages;  ///< How many events to get acknowledged.
  std::optional<Duration> duration;
  bool record_ids = false;
};

/// Offers events over many connections, one request in flight on each, and tells the ledger every outcome.
///
/// The clock starts once all connections are up. One that breaks later is opened again. No event is sent twice, so
/// every duplicate that the ledger counts is the agent's.
class Producer {
 public:
  Producer(EventLoop& loop, const Url& url, Protocol& protocol, Ledger& ledger, const LoadOptions& options);
  ~Producer();

  /// Sends nothing more. Requests in flight still get their replies.
  void stop() { stopped_ = true; }
  bool finished() const { return events_in_flight_ == 0 && events_wanted() == 0; }

  std::uint64_t acknowledged() const { return acknowledged_; }
  Time started() const { return started_.value_or(last_acknowledgement_); }
  Time last_acknowledgement() const { return last_acknowledgement_; }

  /// Of acknowledged requests. At a fixed rate it counts from when a request was due, not from when it could be sent,
  /// so a stall is charged to every request that it held up.
  const Histogram& latency() const { return latency_; }

  /// The body of the latest reply that was not an acknowledgement.
  const std::string& last_refusal() const { return last_refusal_; }

 private:
  class Client;

  struct Request {
    Batch batch;
    Time scheduled;
  };

  void on_idle(Client& client);
  void on_lost(Client& client);
  void settle(const Request& request, const Reply& reply);
  void record_ids(Batch batch, std::string_view reply_body);
  void connect_closed_clients();
  void send_due_requests();
  std::uint64_t events_wanted() const;

  Url url_;
  Address address_;
  Protocol& protocol_;
  Ledger& ledger_;
  LoadOptions options_;
  std::vector<std::unique_ptr<Client>> clients_;
  std::vector<Client*> idle_clients_;
  Timer next_request_;
  Timer reconnect_;
  Timer end_of_load_;

  bool stopped_ = false;
  std::optional<Time> started_;
  Time last_acknowledgement_ = Clock::now();
  std::uint64_t events_sent_ = 0;
  std::uint64_t events_in_flight_ = 0;
  std::uint64_t acknowledged_ = 0;
  Histogram latency_;
  std::string last_refusal_;
  std::vector<std::string_view> ids_;
};

}  // namespace loadgen
