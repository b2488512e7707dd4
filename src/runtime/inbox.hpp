#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/clock.hpp"

namespace outbox {

// Carries items from the shards to one blocking thread, many for each lock and wake-up. It needs no bound of its
// own: every item belongs to a suspended coroutine, and those and their bytes are limited where they start.
template <class Item>
class Inbox {
 public:
  void push(const std::vector<Item>& items) {
    {
      const std::lock_guard lock(mutex_);
      items_.insert(items_.end(), items.begin(), items.end());
      has_news_ = true;
    }
    arrival_.notify_one();
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    arrival_.notify_one();
  }

  // Moves all items to the back of `out`, first waiting up to `patience` (or forever) for one. False once closed.
  bool take(std::deque<Item>& out, std::optional<Duration> patience) {
    const bool waits = !has_news_ && (!patience || *patience > brief_wait);
    const auto began = std::chrono::steady_clock::now();
    const auto is_brief = [&] { return std::chrono::steady_clock::now() - began < brief_wait; };
    while (waits && was_brief_ && !has_news_ && is_brief()) std::this_thread::yield();

    std::unique_lock lock(mutex_);
    const auto is_woken = [this] { return closed_ || has_news_; };
    if (!patience) {
      arrival_.wait(lock, is_woken);
    } else if (*patience > Duration::zero()) {
      arrival_.wait_for(lock, std::min<Duration>(*patience, 24h), is_woken);
    }
    if (waits) was_brief_ = is_brief();
    out.insert(out.end(), items_.begin(), items_.end());
    items_.clear();
    has_news_ = false;
    return !closed_;
  }

 private:
  // Waking a thread takes about as long as a sync on a fast disk. So while items come right after the replies, as from
  // one producer that sends in a loop, the taker stays awake for this long. Slower traffic costs nothing.
  static constexpr Duration brief_wait = 150us;

  std::mutex mutex_;
  std::condition_variable arrival_;
  std::vector<Item> items_;
  std::atomic<bool> has_news_ = false;
  bool closed_ = false;
  bool was_brief_ = false;  // the taker's last wait
};

}  // namespace outbox
