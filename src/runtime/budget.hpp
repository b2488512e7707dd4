#pragma once

#include <atomic>
#include <cstddef>

namespace outbox {

// A process-wide allowance, such as bytes of request bodies. Any thread may draw on it.
class Budget {
 public:
  explicit Budget(std::size_t limit) : limit_(limit) {}

  // One holder's share, given back on destruction.
  class Share {
   public:
    explicit Share(Budget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { release(); }

    // Fails unless `reserve` would be left for others.
    bool try_add(std::size_t amount, std::size_t reserve = 0) {
      if (budget_.used_.fetch_add(amount, std::memory_order_relaxed) + amount + reserve > budget_.limit_) {
        budget_.used_.fetch_sub(amount, std::memory_order_relaxed);
        return false;
      }
      held_ += amount;
      return true;
    }
    std::size_t limit() const { return budget_.limit_; }
    void release() {
      if (held_ > 0) budget_.used_.fetch_sub(held_, std::memory_order_relaxed);
      held_ = 0;
    }

   private:
    Budget& budget_;
    std::size_t held_ = 0;
  };

 private:
  std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
};

}  // namespace outbox
