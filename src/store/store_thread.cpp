#include "store/store_thread.hpp"

#include <pthread.h>

#include "store/client.hpp"

namespace outbox::store {
namespace {

// Bounds the WAL, and how long a small request can wait behind large ones.
constexpr std::size_t group_bytes_max = 16 * MiB;
// Then the caches go.
constexpr Duration idle_after = 2s;
// Each recovery copies the store, so a disk that keeps failing must not set off one after another.
constexpr Duration time_between_recoveries = 10s;

}  // namespace

StoreThread::StoreThread(Options options, const Clock& clock)
    : clock_(clock), keeper_(std::move(options), clock), hash_seed_(engine().hash_seed()), thread_([this] { run(); }) {}

StoreThread::~StoreThread() {
  inbox_.close();
  thread_.join();
}

void StoreThread::run() {
  pthread_setname_np(pthread_self(), "store");
  while (inbox_.take(queue_, time_to_next_duty())) {
    if (damage_) {
      recover_if_due();
      continue;
    }
    run_group();
    gatherer_.note_commit(finished_, commit_time_, inbox_, queue_);
    reply();
    if (!damage_) run_between_groups();
    gatherer_.wait(inbox_, queue_);
  }
  try {
    if (!damage_) keeper_.finish();
  } catch (const StoreError& error) {
    note_failure(error);
  }
}

void StoreThread::run_between_groups() {
  try {
    keeper_.checkpoint_if_due();
    if (engine().now() < idle_at_) return;
    idle_at_ = never;
    engine().release_memory();
  } catch (const StoreError& error) {
    note_failure(error);
  }
}

std::optional<Duration> StoreThread::time_to_next_duty() {
  if (!queue_.empty()) return Duration::zero();
  if (damage_) return next_recovery_ - clock_.monotonic();
  Instant next = std::min(engine().next_chore(), idle_at_);
  for (const auto& [sink, claims] : waiting_claims_) {
    if (!claims.empty()) next = std::min(next, engine().claimable_at(sink));
    for (const ClaimJob* claim : claims) next = std::min(next, claim->abandoned ? Instant{} : claim->deadline);
  }
  return next == never ? std::nullopt : std::optional(next - engine().now());
}

void StoreThread::run_group() {
  bool began = false;
  try {
    keeper_.begin();
    began = true;
    if (!queue_.empty()) idle_at_ = engine().now() + idle_after;
    run_queued_jobs();
    engine().run_chores();
    serve_claims();
    const Instant before = engine().now();
    keeper_.commit();
    commit_time_ = engine().now() - before;
  } catch (const StoreError& error) {
    note_failure(error);
    // No job would fare better, and none may be left hanging.
    if (!began) std::ranges::copy(std::exchange(queue_, {}), std::back_inserter(finished_));
    fail_group();
  }
}

void StoreThread::run_queued_jobs() {
  // Once the work outweighs the commit, a larger group gains little, and replying lets the shards work meanwhile.
  const Instant enough = engine().now() + std::max<Duration>(4 * commit_time_, 500us);
  constexpr std::size_t group_bytes_min = 64 * KiB;
  for (std::size_t bytes = 0; !queue_.empty() && bytes < group_bytes_max;) {
    Job* job = finished_.emplace_back(queue_.front());
    queue_.pop_front();
    if (queue_.size() > 2) prefetch(queue_[2]);
    job->refusal.reset();
    try {
      job->run(engine());
    } catch (const Refusal& refusal) {
      job->refusal = refusal;
    }
    if (job->is_claim && !job->refusal) {
      auto* claim = static_cast<ClaimJob*>(job);
      waiting_claims_[std::string(claim->sink)].push_back(claim);
      finished_.pop_back();
    }
    bytes += job->bytes;
    if (job->bytes > 0 && engine().is_group_full()) break;
    if (bytes >= group_bytes_min && engine().now() >= enough) break;
  }
}

void StoreThread::serve_claims() {
  const Instant now = engine().now();
  for (auto& [sink, claims] : waiting_claims_) {
    const auto finish_if = [&, &claims = claims](const auto& is_over) {
      std::erase_if(claims, [&](ClaimJob* claim) { return is_over(*claim) && finished_.emplace_back(claim); });
    };
    finish_if([](const ClaimJob& claim) { return claim.abandoned.load(); });
    while (!claims.empty()) {
      ClaimJob& first = *claims.front();
      first.batch = engine().claim(sink, first.claim);
      if (first.batch.messages.empty()) break;
      finished_.push_back(&first);
      claims.pop_front();
    }
    // A claim that was cut short while clearing its way has not yet found that there is nothing.
    if (claims.empty() || engine().claimable_at(sink) == Instant{}) continue;
    finish_if([&](const ClaimJob& claim) { return claim.deadline <= now; });
  }
}

void StoreThread::fail_group() {
  for (auto& waiting : waiting_claims_) {
    finished_.insert(finished_.end(), waiting.second.begin(), waiting.second.end());
    waiting.second.clear();
  }
  if (damage_) {
    // Nothing was committed, so all of them can wait for the new database, in their order.
    queue_.insert(queue_.begin(), finished_.begin(), finished_.end());
    return finished_.clear();
  }
  // Appends are now refused for a while, so the jobs that shared a transaction with one get another try.
  std::erase_if(finished_, [&](Job* job) {
    job->refusal = engine().failure();
    return job->bytes == 0 && !std::exchange(job->is_second_try, true) && queue_.emplace_back(job);
  });
}

void StoreThread::note_failure(const StoreError& error) {
  if (error.kind == StoreError::Kind::sync_failed) {
    // The kernel may have marked the lost pages clean, so no later sync could be trusted.
    log::error("a sync failed, so the disk cannot be trusted; stopping: {}", error.what());
    std::_Exit(1);
  }
  if (error.kind == StoreError::Kind::damaged) {
    damage_ = error.what();
    recovery_failure_.emplace(Code::store_failed, fmt::format("the store is damaged ({})", *damage_));
    return;
  }
  engine().roll_back(error);
  failure_log_.write(log::Level::error, engine().failure()->what());
}

void StoreThread::recover_if_due() {
  fail_group();
  if (clock_.monotonic() >= next_recovery_) {
    try {
      keeper_.recover(*damage_);
      hash_seed_ = engine().hash_seed();
      damage_.reset();
    } catch (const std::runtime_error& error) {
      recovery_failure_.emplace(Code::store_failed, fmt::format("the store cannot be used: {}", error.what()));
      failure_log_.write(log::Level::error, recovery_failure_->what());
    }
    next_recovery_ = clock_.monotonic() + time_between_recoveries;
  }
  if (!damage_) return;
  for (Job* job : std::exchange(queue_, {})) finished_.emplace_back(job)->refusal = recovery_failure_;
  reply();
}

// One wake-up for each shard.
void StoreThread::reply() {
  while (!finished_.empty()) {
    Client* shard = finished_.front()->home;
    std::vector<Job*> jobs;
    jobs.reserve(finished_.size());
    std::erase_if(finished_, [&](Job* job) { return job->home == shard && jobs.emplace_back(job); });
    shard->take_back(std::move(jobs));
  }
}

}  // namespace outbox::store
