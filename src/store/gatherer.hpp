#pragma once

#include "core/units.hpp"
#include "runtime/inbox.hpp"
#include "store/job.hpp"

namespace outbox::store {

// On a slow disk, producers that send again as soon as they are answered fall into two groups that take turns, and each
// request waits for two syncs. Waiting briefly for the group just answered joins the two, which nearly halves that.
class Gatherer {
 public:
  // Call before the replies go out.
  void note_commit(const std::vector<Job*>& jobs, Duration took, Inbox<Job*>& inbox, std::deque<Job*>& queue) {
    wanted_ = 0;
    if (took < slow_commit) return;
    std::size_t producers = 0, bytes = 0;
    for (const Job* job : jobs) {
      producers += job->bytes > 0 ? 1 : 0;
      bytes += job->bytes;
    }
    // A commit that was slow for its size would only be slower still.
    if (producers == 0 || bytes > small_commit_bytes) return;
    if (commits_to_skip_ > 0) {
      --commits_to_skip_;
      return;
    }
    inbox.take(queue, Duration::zero());
    wanted_ = queue.size() + producers - producers / 10;
    patience_ = std::min(took * 3 / 5, patience_max);
  }

  void wait(Inbox<Job*>& inbox, std::deque<Job*>& queue) {
    if (wanted_ == 0) return;
    const Duration end = system_clock().monotonic() + patience_;
    for (Duration left = patience_; left > Duration::zero() && queue.size() < wanted_ && inbox.take(queue, left);) {
      left = end - system_clock().monotonic();
    }
    // Such producers keep their own pace, so waiting only delays them.
    if (queue.size() < wanted_) commits_to_skip_ = 100;
  }

 private:
  static constexpr Duration slow_commit = 1ms, patience_max = 10ms;
  static constexpr std::size_t small_commit_bytes = 256 * KiB;

  std::size_t wanted_ = 0;
  Duration patience_{};
  int commits_to_skip_ = 0;
};

}  // namespace outbox::store
