#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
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
    std::unique_lock lock(mutex_);
    const auto has_news = [this] { return closed_ || has_news_; };
    if (!patience) {
      arrival_.wait(lock, has_news);
    } else if (*patience > Duration::zero()) {
      arrival_.wait_for(lock, std::min<Duration>(*patience, 24h), has_news);
    }
    out.insert(out.end(), items_.begin(), items_.end());
    items_.clear();
    has_news_ = false;
    return !closed_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrival_;
  std::vector<Item> items_;
  bool has_news_ = false;
  bool closed_ = false;
};

}  // namespace outbox
