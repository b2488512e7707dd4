#include "deliver/publisher.hpp"

namespace outbox::deliver {
namespace {

// A lot is what a worker can send in this time, which is also how long a more urgent message may wait for it.
constexpr Duration lot_time = 50ms;
// Sharing out less work than this costs more than it saves.
constexpr Duration shared_lot_time_min = 1ms;
// After this, what is left of a lot goes back, so that one hanging request holds up no other message.
constexpr Duration lot_time_max = 4 * lot_time;

bool holds_back_sink(const Result& result) {
  const Verdict& verdict = result.verdict;
  return verdict.outcome == Outcome::unavailable ||
         (verdict.outcome == Outcome::failed && verdict.retry_after > Duration::zero());
}

}  // namespace

Publisher::Publisher(store::Client& store, SinkPolicy policy, std::unique_ptr<Driver> driver, Secrets secrets)
    : store_(store),
      policy_(std::move(policy)),
      driver_(std::move(driver)),
      secrets_(std::move(secrets)),
      tasks_(store.executor()),
      send_time_(lot_time) {}

void Publisher::start() {
  while (jobs_.size() < policy_.concurrency) tasks_.spawn(work(jobs_.emplace_back(policy_.name)));
}

Task<> Publisher::stop(Timer::time_point deadline) {
  stopping_ = true;
  for (store::ClaimJob& job : jobs_) store_.abandon(job);
  Timer timer(store_.executor(), deadline);
  timer.async_wait([this](boost::system::error_code cancelled) {
    if (cancelled) return;
    aborted_ = true;
    driver_->abort();
  });
  co_await tasks_.join();
}

Task<> Publisher::work(store::ClaimJob& job) {
  while (!stopping_ || !job.reports.empty()) {
    job.claim = next_claim();
    co_await store_.submit(job);
    if (job.refusal) {
      if (exiting_) co_return;
      co_await pause_after_store_failure();
      continue;
    }
    const Batch batch = std::move(job.batch);
    job.reports = co_await deliver(batch, setbacks_);
  }
}

store::Claim Publisher::next_claim() const {
  store::Claim claim{.max_messages = policy_.batch.max_messages,
                     .max_bytes = policy_.batch.max_size,
                     .as_one = driver_->batching() == Driver::Batching::together,
                     .several_per_key = true};
  if (!claim.as_one) {
    claim.max_messages = std::clamp<std::size_t>(lot_time / send_time_, 1, claim.max_messages);
    claim.share_min = std::max<std::size_t>(shared_lot_time_min / send_time_, 1);
  }
  return claim;
}

Task<std::vector<store::Report>> Publisher::deliver(const Batch& batch, std::size_t setbacks_seen) {
  // Shared with the timer, whose handler may already be queued when this returns.
  const auto dispatch = std::make_shared<Dispatch>(batch, *driver_);
  Timer overdue(store_.executor());
  if (driver_->batching() == Driver::Batching::none && batch.tickets.size() > 1) {
    overdue.expires_after(lot_time_max);
    overdue.async_wait([this, weak = std::weak_ptr(dispatch)](boost::system::error_code /*cancelled*/) {
      const auto unfinished = weak.lock();
      if (!unfinished) return;
      unfinished->release_rest();
      tasks_.spawn(settle_now(unfinished->take_reports()));
    });
  }

  bool is_setback = false;
  while (!stopping_ && setbacks_ == setbacks_seen && unsettled_setbacks_ == 0) {
    const auto parcels = dispatch->next();
    if (parcels.empty()) break;
    const auto started = Timer::clock_type::now();
    Results results = co_await driver_->send(parcels);
    note_send_time(std::chrono::ceil<Duration>(Timer::clock_type::now() - started));
    for (Result& result : results) {
      if (result.verdict.outcome == Outcome::delivered) continue;
      for (std::string* text : {&result.verdict.error, &result.verdict.reply}) *text = secrets_.mask(std::move(*text));
    }
    // Being cut off by a shutdown is not the messages' doing.
    if (aborted_)
      std::erase_if(results, [](const Result& result) { return result.verdict.outcome != Outcome::delivered; });
    const bool any_failed =
        std::ranges::count(results, Outcome::failed, [](const Result& result) { return result.verdict.outcome; }) != 0;
    is_setback = std::ranges::any_of(results, holds_back_sink);
    dispatch->conclude(std::move(results));
    // The breaker must hear of a failure before more is sent.
    if (any_failed || is_setback) break;
  }
  dispatch->release_rest();

  if (is_setback) {
    send_time_ = lot_time;
    ++setbacks_;
    ++unsettled_setbacks_;
    co_await settle_now(dispatch->take_reports());
    --unsettled_setbacks_;
  }
  co_return dispatch->take_reports();
}

void Publisher::note_send_time(Duration took) {
  send_time_ = std::max(Duration(1), (7 * send_time_ + std::min(took, lot_time_max)) / 8);
}

Task<> Publisher::settle_now(std::vector<store::Report> reports) {
  const auto settle = [&](store::Engine& engine) { engine.settle(policy_.name, reports); };
  while (!reports.empty()) {
    try {
      co_await store_.run(settle);
      co_return;
    } catch (const Refusal&) {
      // The lease ends with the process, so the messages are sent again and none is lost.
      if (exiting_) co_return;
    }
    co_await pause_after_store_failure();
  }
}

Task<> Publisher::pause_after_store_failure() {
  Timer timer(store_.executor(), 1s);
  co_await timer.async_wait(use_task);
}

}  // namespace outbox::deliver
