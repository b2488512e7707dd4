#pragma once

#include <future>
#include <map>
#include <set>

#include "deliver/publisher.hpp"

namespace outbox::deliver {

// The publishers of one shard, kept in step with the configuration.
//
// A changed sink's new publisher starts when the old one has stopped, so that a destination never has two of them.
// What the old one had leased stays leased until then, which is what keeps each key's order.
class Publishers {
 public:
  explicit Publishers(store::Client& store) : store_(store), retirements_(store.executor()) {}

  // Never waits for a sink, and leaves those alone that have not changed.
  void configure(const std::vector<SinkOptions>& sinks);
  // Lets attempts in progress finish until `deadline`, and ends when all is settled.
  Task<> stop(Timer::time_point deadline);

 private:
  struct Slot {
    std::optional<SinkOptions> wanted;
    std::unique_ptr<Publisher> publisher;
    const Publisher* predecessor = nullptr;
  };

  void start_if_free(Slot& slot);
  void retire(Slot& slot, Timer::time_point deadline);
  Task<> see_out(Slot& slot, std::unique_ptr<Publisher> publisher, Timer::time_point deadline);

  store::Client& store_;
  std::map<std::string, Slot> slots_;  // never erased, for retirements refer to them
  std::set<Publisher*> retiring_;
  TaskGroup retirements_;
  std::vector<std::future<void>> disposals_;
  bool stopping_ = false;
};

}  // namespace outbox::deliver
