#include "store/ops/settle.hpp"

#include "core/policy/retry.hpp"
#include "store/ops/dead_letters.hpp"

namespace outbox::store {
namespace {

// Being passed by others once can be chance, at the edge of an outage. Twice, the fault is the message's.
constexpr std::uint32_t strikes_for_guilt = 2;

// Applies one verdict to the rows that it covers.
class Settler {
 public:
  Settler(Tables& tables, Sink& sink, const Report& report, Lease& lease, Settlement& settlement)
      : tables_(tables),
        sink_(sink),
        verdict_(report.verdict),
        lease_(lease),
        settlement_(settlement),
        batches_in_flight_(sink.leases.size()),
        rows_(sink.leases.take(lease, report.ids, settlement.stale)) {
    for (const LeasedRow& leased : rows_) {
      messages_ += leased.messages.size();
      bytes_ += leased.row.bytes;
      topics_ |= leased.row.topics;
    }
    batch_size_ = report.as_one ? messages_ : 1;
  }

  void run() {
    if (rows_.empty()) return;
    update_health();
    if (verdict_.outcome != Outcome::delivered) tables_.space.measure();
    for (const LeasedRow& leased : rows_) {
      if (verdict_.outcome == Outcome::delivered) {
        count_delivered(leased);
      } else {
        put_back(leased);
      }
    }
    for (const LeasedRow& leased : rows_) {
      for (const Facts& message : leased.messages) {
        if (message.key != 0) sink_.chains.release(message.key, tables_.now);
      }
    }
    sink_.wake_claims();
  }

 private:
  std::uint32_t strikes(const LeasedRow& leased) const { return leased.row.progress.strikes + leased.others_passed; }
  bool is_guilty(const LeasedRow& leased) const { return !verdict_.sink_wide && strikes(leased) >= strikes_for_guilt; }
  bool is_suspect(const LeasedRow& leased) const {
    return is_guilty(leased) || (!verdict_.sink_wide && leased.others_passed);
  }

  void update_health() {
    SinkHealth& health = sink_.health;
    if (verdict_.outcome == Outcome::released || verdict_.unsent) return;
    if (verdict_.outcome == Outcome::delivered || verdict_.outcome == Outcome::rejected) {
      sink_.failing_topics.record_answer(topics_, health.is_failing(sink_.policy), tables_.now);
      if (!health.record_answer(lease_.started)) return;
      sink_.hurry(tables_.now);
      return log::info("sink {}: works again, so its circuit is closed", sink_.policy.name);
    }
    const bool was_open = health.circuit_open;
    const bool only_suspects = std::ranges::all_of(rows_, [&](const auto& leased) { return is_suspect(leased); });
    const bool blames_topic =
        !only_suspects && !verdict_.sink_wide &&
        sink_.failing_topics.record_failure(sink_.policy.breaker, topics_, lease_.started, tables_.now);
    const bool counts = !only_suspects && !blames_topic && !std::exchange(lease_.failure_counted, true);
    health.record_failure(sink_.policy, verdict_, counts, tables_.now, jitter_);
    health.last_failure = tables_.wall;
    health.last_error = verdict_.account();
    if (verdict_.timed_out && !only_suspects) sink_.pace.record_timeout(bytes_, batches_in_flight_);
    sink_.rotation.jumps = verdict_.outcome == Outcome::failed;
    sink_.rotation.wanted = !verdict_.sink_wide && (health.circuit_open || verdict_.outcome == Outcome::unavailable);

    const std::string_view cause =
        verdict_.error.empty() ? "see last_error in its status" : std::string_view(verdict_.error);
    if (health.circuit_open && !was_open) {
      log::warning("sink {}: circuit opened after {} failures in a row; probing every {}: {}", sink_.policy.name,
                   health.failures_in_a_row, format_duration(sink_.policy.breaker.cooldown), cause);
    } else {
      sink_.failure_log.write(log::Level::warning, fmt::format("sink {}: will retry: {}", sink_.policy.name, cause));
    }
  }

  void count_delivered(const LeasedRow& leased) {
    for (const Facts& message : leased.messages)
      sink_.delivery_seconds.observe(to_seconds(tables_.now - message.received));
    leased.append_ids_to(settlement_.delivered);
    sink_.work.counters.delivered_total += leased.messages.size();
    sink_.health.last_success = tables_.wall;
    sink_.health.last_pass_started = std::max(sink_.health.last_pass_started, lease_.started);
    if (&leased == &rows_.front()) sink_.pace.record_delivery(sink_.policy, bytes_, tables_.now - lease_.started);
    tables_.note_settled(leased.row.segment);
  }

  NextStep next_step(const LeasedRow& leased, std::uint32_t own_max_attempts) const {
    const Progress& before = leased.row.progress;
    const RetryPolicy& policy = sink_.policy.retry;
    const Attempt attempt{before.attempts, own_max_attempts != 0 ? own_max_attempts : policy.max_attempts, batch_size_,
                          is_suspect(leased), jitter_};
    const bool unavailable = verdict_.outcome == Outcome::unavailable;
    if (verdict_.outcome == Outcome::rejected) return after_rejection(attempt);
    if (verdict_.outcome == Outcome::failed || (unavailable && is_guilty(leased)))
      return after_failure(policy, attempt);
    if (unavailable && !verdict_.sink_wide && strikes(leased) > 0) {
      return after_suspicion(policy, attempt, std::max(sink_.health.backoff_until - tables_.now, Duration::zero()));
    }
    return {.attempts = before.attempts, .batch_limit = before.batch_limit};
  }

  // Replies that all differ would each cost a row, and so use up what a full store needs to drain.
  std::string account_to_keep() const {
    if (!tables_.space.is_scarce() || verdict_.reply.empty()) return verdict_.account();
    return Verdict{.error = verdict_.error, .reply = "the reply was not kept, as the store is full"}.account();
  }

  Progress progress_after(const LeasedRow& leased, const NextStep& next) const {
    Progress after = leased.row.progress;
    after.stage = Stage::ready;
    after.token = 0;
    after.attempts = next.attempts;
    after.batch_limit = next.batch_limit;
    after.due = next.delay > Duration::zero() ? tables_.now + next.delay : Instant{};
    if (verdict_.outcome != Outcome::released) after.error = account_to_keep();
    if (verdict_.outcome == Outcome::failed || (verdict_.outcome == Outcome::unavailable && !verdict_.sink_wide)) {
      after.tried_at = lease_.started;
      after.strikes = strikes(leased);
    }
    return after;
  }

  // Messages with limits of their own may fare differently, so each run with the same limit is decided apart.
  void put_back(const LeasedRow& leased) {
    for (auto begin = leased.messages.begin(), end = begin; begin != leased.messages.end(); begin = end) {
      while (end != leased.messages.end() && end->max_attempts == begin->max_attempts) ++end;
      const NextStep next = next_step(leased, begin->max_attempts);
      const std::span run(begin, end);
      for (const Facts& message : run) {
        (next.dies ? settlement_.dead : settlement_.retrying).push_back({leased.nonce, message.position});
      }
      if (next.dies) {
        bury_all(run, progress_after(leased, next));
      } else {
        file_for_retry(run, progress_after(leased, next));
      }
    }
  }

  void bury_all(std::span<const Facts> messages, const Progress& progress) {
    const std::string_view why = verdict_.outcome != Outcome::rejected ? dead_class::exhausted
                                 : verdict_.dead_class.empty()         ? dead_class::rejected
                                                                       : verdict_.dead_class;
    RowsByKey dead(progress);
    for (const Facts& message : messages) dead.add(message, sink_.policy.dead_blocks_key ? message.key : 0);
    for (Work& row : dead.rows) bury(tables_, sink_, std::move(row), why);
  }

  void file_for_retry(std::span<const Facts> messages, Progress progress) {
    if (verdict_.outcome != Outcome::released) sink_.work.counters.retries_total += messages.size();
    for (const Facts& message : messages)
      progress.due = std::min(progress.due, progress.expiry(message, sink_.policy.retry));
    // Backoffs and probes pass over rows that have been tried, which only a chain makes safe for a key.
    const bool needs_chain = progress.key != 0 || progress.tried_at != Instant{};
    RowsByKey retried(progress);
    for (const Facts& message : messages) {
      retried.add(message, message.key != 0 && (needs_chain || sink_.chains.exists(message.key)) ? message.key : 0);
    }
    for (Work& row : retried.rows) {
      if (tables_.space.is_scarce()) sink_.work.absorb_alike(row);
      sink_.chains.file(std::move(row), tables_.now);
    }
  }

  Tables& tables_;
  Sink& sink_;
  const Verdict& verdict_;
  Lease& lease_;
  Settlement& settlement_;
  std::size_t batches_in_flight_;
  std::vector<LeasedRow> rows_;
  std::size_t messages_ = 0;
  std::size_t bytes_ = 0;
  std::uint64_t topics_ = 0;
  std::size_t batch_size_ = 1;
  double jitter_ = tables_.draw_jitter();  // one draw, so that a batch comes due together
};

void settle_all(Tables& tables, Sink& sink, std::vector<Leases::Due> leases, const Verdict& verdict) {
  Settlement ignored;
  for (auto& lease : leases) settle(tables, sink, {lease.token, std::move(lease.ids), verdict}, ignored);
}

}  // namespace

void settle(Tables& tables, Sink& sink, const Report& report, Settlement& settlement) {
  Lease* lease = sink.leases.find(report.lease_token);
  if (!lease) {
    settlement.stale.insert(settlement.stale.end(), report.ids.begin(), report.ids.end());
    return;
  }
  Settler(tables, sink, report, *lease, settlement).run();
  sink.leases.close_if_empty(report.lease_token);
}

void extend(Tables& tables, Sink& sink, std::uint64_t lease_token, std::span<const MessageId> ids, Renewal& renewal) {
  renewal.lease_until = tables.wall + std::chrono::floor<WallTime::duration>(sink.policy.lease);
  Lease* lease = sink.leases.find(lease_token);
  if (!lease) {
    renewal.stale.insert(renewal.stale.end(), ids.begin(), ids.end());
    return;
  }
  for (LeasedRow& leased : sink.leases.take(*lease, ids, renewal.stale)) {
    leased.append_ids_to(renewal.extended);
    leased.row.progress.due = tables.now + sink.policy.lease;
    sink.leases.grant(std::move(leased), tables.now);
  }
}

void expire_leases(Tables& tables, Sink& sink) {
  if (sink.leases.next_expiry() > tables.now) return;
  auto expired = sink.leases.expired(tables.now);
  for (const auto& lease : expired) sink.work.counters.expired_leases_total += lease.ids.size();
  settle_all(tables, sink, std::move(expired), {Outcome::failed, "the lease expired"});
}

void release_abandoned_leases(Tables& tables, Sink& sink) {
  settle_all(tables, sink, sink.leases.open_ended(), {Outcome::released});
}

}  // namespace outbox::store
