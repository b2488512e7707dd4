#include "deliver/sinks/broker.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <thread>

namespace outbox::deliver {
namespace {

Traffic::Time now() { return std::chrono::steady_clock::now(); }

class BrokerDriver final : public Driver {
 public:
  BrokerDriver(Executor shard, Duration timeout, std::size_t in_flight_per_key, std::shared_ptr<const Bell> bell,
               std::unique_ptr<Broker> broker)
      : shard_(std::move(shard)),
        timeout_(timeout),
        bell_(std::move(bell)),
        broker_(std::move(broker)),
        traffic_(in_flight_per_key),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  Batching batching() const override { return Batching::together; }
  // Limits are known only to the library or the connection, so the broker refuses for itself.
  std::optional<std::string> objection(const Parcel& /*parcel*/) const override { return std::nullopt; }

  Task<Results> send(std::span<const Parcel> parcels) override {
    Call call{parcels};
    {
      const std::lock_guard lock(mutex_);
      calls_.push_back(&call);
    }
    bell_->ring();
    co_await call.done.wait();
    co_return std::move(call.results);
  }

  Task<Verdict> probe() override {
    const std::span<const Parcel> nothing;
    const Results results = co_await send(nothing);
    co_return results.front().verdict;
  }

  void abort() override {
    is_aborted_ = true;
    bell_->ring();
  }

  bool blocks_when_destroyed() const override { return true; }

 private:
  struct Call {
    std::span<const Parcel> parcels;
    Results results;
    Signal done;
  };

  void run(const std::stop_token& stop) {
    constexpr int busy_tick_ms = 50, idle_tick_ms = 1000;
    pthread_setname_np(pthread_self(), "broker");
    const std::stop_callback wake(stop, [this] { bell_->ring(); });
    std::array<pollfd, 2> watched{{{bell_->descriptor(), POLLIN, 0}, {-1, 0, 0}}};
    while (!stop.stop_requested()) {
      take_calls();
      if (is_aborted_) give_up({Outcome::released});
      watched[1] = broker_->advance(traffic_, watched[1].revents);
      traffic_.finish_attempts();
      if (traffic_.stalled_for() >= timeout_) {
        give_up(broker_->explain_stall());
        watched[1] = {-1, 0, 0};
      }
      poll(watched.data(), watched.size(), traffic_.is_idle() ? idle_tick_ms : busy_tick_ms);
      if (watched[0].revents != 0) bell_->silence();
    }
    broker_->disconnect();
  }

  void take_calls() {
    std::unique_lock lock(mutex_);
    const auto calls = std::exchange(calls_, {});
    lock.unlock();
    for (Call* call : calls) {
      traffic_.add(call->parcels, [this, call](Results results) {
        call->results = std::move(results);
        asio::post(shard_, [call] { call->done.notify(); });
      });
    }
  }

  void give_up(const Verdict& verdict) {
    broker_->disconnect();
    traffic_.give_up(verdict);
  }

  Executor shard_;
  Duration timeout_;
  std::shared_ptr<const Bell> bell_;
  std::unique_ptr<Broker> broker_;
  Traffic traffic_;
  std::mutex mutex_;
  std::vector<Call*> calls_;
  std::atomic<bool> is_aborted_ = false;
  std::jthread thread_;
};

// Whether a receiver could take an attribute of this name for something that the producer did not set that way.
bool is_taken(std::string_view name, const Envelope& envelope) {
  const auto is_same_in_event = [&](const Attribute& other) { return is_of_event(other) && other.name == name; };
  return name.starts_with("outbox_") || name.starts_with("ce_") || name == "content-type" || name == "specversion" ||
         std::ranges::any_of(envelope.attributes, is_same_in_event);
}

}  // namespace

std::future<void> run_aside(std::function<void()> work) {
  std::packaged_task<void()> task(std::move(work));
  auto done = task.get_future();
  std::thread(std::move(task)).detach();
  return done;
}

void Traffic::add(std::span<const Parcel> parcels, Finish finish) {
  if (is_idle()) note_progress();
  if (parcels.empty()) return probes_.push_back(std::move(finish));
  attempts_.emplace_back(parcels, windows_, std::move(finish));
}

void Traffic::finish_attempts() {
  for (auto attempt = attempts_.begin(); attempt != attempts_.end();) {
    if (attempt->shipment.is_finished()) {
      attempt->finish(attempt->shipment.take_results());
      attempt = attempts_.erase(attempt);
    } else {
      ++attempt;
    }
  }
  if (one_at_a_time_until_ && now() > *one_at_a_time_until_) one_at_a_time_until_.reset();
}

Duration Traffic::stalled_for() {
  if (is_idle()) return {};
  if (std::exchange(has_progressed_, false)) last_progress_ = now();
  return std::chrono::floor<Duration>(now() - last_progress_);
}

Traffic::Item* Traffic::next() {
  for (Attempt& attempt : attempts_) {
    if (Item* item = attempt.shipment.next()) return item;
    if (one_at_a_time_until_ && !attempt.shipment.is_finished()) break;
  }
  return nullptr;
}

void Traffic::mark_sent(Item& item) {
  item.shipment->mark_sent(item);
  ++in_flight_;
}

void Traffic::answer(Item& item, const Verdict& verdict, bool as_one) {
  item.shipment->answer(item, verdict, as_one);
  --in_flight_;
  if (item.shipment == &attempts_.front().shipment) note_progress();
  note_blame(verdict, as_one);
}

void Traffic::refuse(Item& item, std::string why) {
  mark_sent(item);
  answer(item, {.outcome = Outcome::rejected, .error = std::move(why), .unsent = true});
}

void Traffic::give_up(const Verdict& verdict) {
  const bool as_one = std::exchange(in_flight_, 0) > 1;
  for (Attempt& attempt : attempts_) attempt.shipment.give_up(verdict, as_one);
  note_blame(verdict, as_one);
  finish_attempts();
  answer_probes(verdict);
}

void Traffic::note_blame(const Verdict& verdict, bool as_one) {
  if (as_one && verdict.outcome == Outcome::rejected) one_at_a_time_until_ = now() + 5s;
}

void Traffic::answer_probes(const Verdict& verdict) {
  for (const Finish& finish : std::exchange(probes_, {})) finish(for_all(verdict));
}

std::unique_ptr<Driver> make_broker_driver(asio::io_context& shard, Duration timeout, std::size_t in_flight_per_key,
                                           std::shared_ptr<const Bell> bell, std::unique_ptr<Broker> broker) {
  return std::make_unique<BrokerDriver>(shard.get_executor(), timeout, in_flight_per_key, std::move(bell),
                                        std::move(broker));
}

void for_each_label(const Parcel& parcel, std::string_view event_prefix,
                    const std::function<void(std::string_view, std::string_view)>& add) {
  thread_local std::string id;
  id.clear();
  parcel.ticket.id.append_to(id);
  add("outbox_id", id);
  add("outbox_topic", parcel.envelope.topic);
  if (parcel.record.sequence != 0) add("outbox_sequence", std::to_string(parcel.record.sequence));
  if (parcel.ticket.replay != 0) add("outbox_replay", std::to_string(parcel.ticket.replay));
  for (const Attribute& attribute : parcel.envelope.attributes) {
    if (!is_of_event(attribute)) {
      add(is_taken(attribute.name, parcel.envelope) ? "meta_" + attribute.name : attribute.name, attribute.value);
    } else {
      // An event goes on as it came, in binary mode.
      if (attribute.name == "id") add(std::string(event_prefix) + "specversion", "1.0");
      add(std::string(event_prefix) + attribute.name, attribute.value);
    }
  }
}

}  // namespace outbox::deliver
