#include "store/client.hpp"

#include "store/store_thread.hpp"

namespace outbox::store {

std::uint64_t Client::hash_seed() const { return store_.hash_seed(); }

Task<> Client::submit(Job& job) {
  // With this much in hand, the store thread should not wait for the rest of the turn.
  constexpr std::size_t worth_handing_over = 128 * KiB;
  job.home = this;
  job.is_second_try = false;
  gathered_.push_back(&job);
  gathered_bytes_ += job.bytes;
  if (gathered_bytes_ >= worth_handing_over) {
    hand_over();
  } else if (!std::exchange(hand_over_is_posted_, true)) {
    asio::post(shard_, [this] {
      hand_over_is_posted_ = false;
      hand_over();
    });
  }
  return job.done.wait();
}

void Client::hand_over() {
  if (gathered_.empty()) return;
  store_.submit(gathered_);
  gathered_.clear();
  gathered_bytes_ = 0;
}

// In slices, so that the shard reads new requests in between and the next commit need not wait for every reply.
void Client::take_back(std::vector<Job*> jobs, std::size_t from) {
  asio::post(shard_, [this, jobs = std::move(jobs), from]() mutable {
    constexpr std::size_t slice = 128;
    const auto to = std::min(jobs.size(), from + slice);
    for (std::size_t i = from; i < to; ++i) {
      if (i + 1 < jobs.size()) prefetch(jobs[i + 1]);
      jobs[i]->done.notify();
    }
    if (to < jobs.size()) take_back(std::move(jobs), to);
  });
}

void Client::abandon(ClaimJob& job) {
  job.abandoned = true;
  store_.submit({});
}

}  // namespace outbox::store
