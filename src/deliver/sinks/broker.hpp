#pragma once

#include <functional>
#include <future>
#include <list>

#include <poll.h>

#include "deliver/sinks/bell.hpp"
#include "deliver/sinks/shipment.hpp"

// What the drivers for message brokers have in common. A thread does all the talking to the client library. Batches
// go to it whole and their results come back whole, so the shard pays for one hand-over each way, whatever their size.
namespace outbox::deliver {

// For a library call that may sit in a DNS lookup. Nobody has to wait for the future, so `work` must own what it uses.
std::future<void> run_aside(std::function<void()> work);

// The attempts in progress on one connection, oldest first.
class Traffic {
 public:
  using Item = Shipment::Item;
  using Time = std::chrono::steady_clock::time_point;
  using Finish = std::function<void(Results)>;

  explicit Traffic(std::size_t in_flight_per_key) : windows_(in_flight_per_key) {}

  // No parcels make it a probe.
  void add(std::span<const Parcel> parcels, Finish finish);
  // Hands over the results of the attempts that have ended.
  void finish_attempts();
  // How long the oldest attempt has gone without progress. The others may merely be queued behind it.
  Duration stalled_for();

  bool is_idle() const { return attempts_.empty() && probes_.empty(); }
  std::size_t in_flight() const { return in_flight_; }

  // As in Shipment.
  Item* next();
  void mark_sent(Item& item);
  void answer(Item& item, const Verdict& verdict, bool as_one = false);
  // For a message that this client cannot send at all.
  void refuse(Item& item, std::string why);
  // Ends every attempt, because the connection is gone. No item may be used after this.
  void give_up(const Verdict& verdict);

  void note_progress() { has_progressed_ = true; }
  void note_new_connection() { windows_.reset(); }

  bool has_probe() const { return !probes_.empty(); }
  void answer_probes(const Verdict& verdict);

 private:
  struct Attempt {
    Attempt(std::span<const Parcel> parcels, KeyWindows& windows, Finish on_finish)
        : shipment(parcels, windows), finish(std::move(on_finish)) {}

    Shipment shipment;
    Finish finish;
  };

  void note_blame(const Verdict& verdict, bool as_one);

  KeyWindows windows_;
  std::list<Attempt> attempts_;
  std::vector<Finish> probes_;
  std::size_t in_flight_ = 0;
  bool has_progressed_ = false;
  Time last_progress_;
  // Splitting finds a guilty message only while attempts do not share the broker's verdicts.
  std::optional<Time> one_at_a_time_until_;
};

// One client library. It connects when there is traffic, and is used by one thread, which it must not block.
class Broker {
 public:
  virtual ~Broker() = default;

  // Takes answers and sends what it can. Returns what to wait for beside the bell; `events` is what came of that.
  // Also called now and then for no reason.
  virtual pollfd advance(Traffic& traffic, short events) = 0;
  // What it means that nothing has happened for the sink's timeout.
  virtual Verdict explain_stall() const = 0;
  // Drops the connection with all that the library has queued, so that no message outlives its attempt.
  virtual void disconnect() = 0;
};

std::unique_ptr<Driver> make_broker_driver(asio::io_context& shard, Duration timeout, std::size_t in_flight_per_key,
                                           std::shared_ptr<const Bell> bell, std::unique_ptr<Broker> broker);

// Calls `add(name, value)` for what goes beside a payload. The names of CloudEvents attributes get `event_prefix`.
void for_each_label(const Parcel& parcel, std::string_view event_prefix,
                    const std::function<void(std::string_view, std::string_view)>& add);

}  // namespace outbox::deliver
