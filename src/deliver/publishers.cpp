#include "deliver/publishers.hpp"

#include "core/log.hpp"

namespace outbox::deliver {
namespace {

// For the attempts of a sink that was changed or removed. Those that take longer are cut off, and sent again.
constexpr Duration retirement_grace = 3s;
// Not every attempt can be cut off: a file may be on a hung filesystem.
constexpr Duration cutting_off_time_max = 2s;

}  // namespace

void Publishers::configure(const std::vector<SinkOptions>& sinks) {
  if (stopping_) return;
  for (auto& [name, slot] : slots_) {
    const auto is_same = [&slot = slot](const SinkOptions& sink) {
      return slot.wanted && sink.policy.name == slot.wanted->policy.name && sink.digest == slot.wanted->digest;
    };
    if (std::ranges::none_of(sinks, is_same)) retire(slot, Timer::clock_type::now() + retirement_grace);
  }
  for (const SinkOptions& sink : sinks) {
    Slot& slot = slots_[sink.policy.name];
    slot.wanted = sink;
    start_if_free(slot);
  }
}

Task<> Publishers::stop(Timer::time_point deadline) {
  stopping_ = true;
  for (auto& entry : slots_) retire(entry.second, deadline);
  for (Publisher* publisher : retiring_) publisher->note_exit();
  co_await retirements_.join();
}

void Publishers::start_if_free(Slot& slot) {
  if (!slot.wanted || slot.publisher || slot.predecessor) return;
  const SinkOptions& sink = *slot.wanted;
  try {
    auto driver = sink.destination->make_driver(store_.executor().context(), sink.policy);
    slot.publisher = std::make_unique<Publisher>(store_, sink.policy, std::move(driver), sink.destination->secrets);
    slot.publisher->start();
  } catch (const std::runtime_error& error) {
    log::error("sink {}: cannot start, so its messages wait; reload to try again: {}", sink.policy.name, error.what());
  }
}

void Publishers::retire(Slot& slot, Timer::time_point deadline) {
  slot.wanted.reset();
  if (!slot.publisher) return;
  slot.predecessor = slot.publisher.get();
  retiring_.insert(slot.publisher.get());
  retirements_.spawn(see_out(slot, std::move(slot.publisher), deadline));
}

Task<> Publishers::see_out(Slot& slot, std::unique_ptr<Publisher> publisher, Timer::time_point deadline) {
  const auto make_way = [this, &slot, leaving = publisher.get()] {
    if (slot.predecessor != leaving) return;
    slot.predecessor = nullptr;
    start_if_free(slot);
  };
  Timer overdue(store_.executor(), deadline + cutting_off_time_max);
  overdue.async_wait([make_way](boost::system::error_code cancelled) {
    if (!cancelled) make_way();
  });
  co_await publisher->stop(deadline);
  overdue.cancel();
  retiring_.erase(publisher.get());
  // The publisher's last worker may still be on the stack, and its timers' handlers in the queue.
  co_await asio::post(store_.executor(), use_task);
  make_way();

  auto driver = publisher->take_driver();
  if (!driver->blocks_when_destroyed()) co_return;
  std::erase_if(disposals_, [](const auto& disposal) { return disposal.wait_for(0s) == std::future_status::ready; });
  disposals_.push_back(std::async(std::launch::async, [driver = std::move(driver)]() mutable { driver.reset(); }));
}

}  // namespace outbox::deliver
