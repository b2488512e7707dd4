#include "store/engine.hpp"

#include "core/file.hpp"
#include "core/text.hpp"
#include "store/capacity/admission.hpp"
#include "store/capacity/cleanup.hpp"
#include "store/ops/append.hpp"
#include "store/ops/backup_job.hpp"
#include "store/ops/claim.hpp"
#include "store/ops/dead_letters.hpp"
#include "store/ops/health.hpp"
#include "store/ops/inspect.hpp"
#include "store/ops/reroute.hpp"
#include "store/ops/settle.hpp"
#include "store/ops/verify.hpp"
#include "store/sql/schema.hpp"

namespace outbox::store {
namespace {

constexpr Duration pause_after_failure = 1s;

void apply_ordered_on_dead(Tables& tables) {
  for (Sink& sink : tables.sinks) {
    if (!sink.policy.dead_blocks_key) unblock_keys(tables, sink);
  }
}

}  // namespace

Engine::Engine(Options options, const Clock& clock)
    : options_(std::move(options)), clock_(clock), database_(options_.file) {
  prepare_schema(database_);
  sync_parent_directory(options_.file);
  hash_seed_ = database_.number("SELECT hash_seed FROM meta");
  tables_ = std::make_unique<Tables>(database_, options_);
  tables_->load();
  tables_->dedupe.load_keys();
  clock_offset_ = tables_->now.time_since_epoch() - clock_.monotonic();

  begin();
  for (Sink& sink : tables_->sinks) release_abandoned_leases(*tables_, sink);
  apply_ordered_on_dead(*tables_);
  commit();
}

Engine::~Engine() = default;

void Engine::begin() {
  if (needs_load_) {
    database_.roll_back();
    tables_->load();
    needs_load_ = false;
  }
  database_.run("BEGIN");
  began_ = clock_.monotonic();
  appended_ = 0;
  tables_->now = std::max(Instant(began_ + clock_offset_), tables_->now + Duration(1));
  tables_->wall = clock_.wall();
  tables_->space.begin(tables_->now);
  // First, so that no settlement sees a lease that has run out.
  if (tables_->now < retry_writes_at_) return;
  for (Sink& sink : tables_->sinks) expire_leases(*tables_, sink);
}

void Engine::commit() {
  tables_->flush();
  const bool has_written = database_.has_written();
  if (has_written) tables_->space.prepare_commit();
  database_.commit();
  if (!has_written) return;
  tables_->pressure.forecast.record(tables_->now, tables_->needed_bytes());
  probe_.seconds.observe(to_seconds(clock_.monotonic() - began_));
  if (appended_ > 0) probe_.messages.observe(static_cast<double>(appended_));
  if (failure_ && (appended_ > 0 || tables_->now >= retry_writes_at_)) failure_.reset();
}

void Engine::roll_back(const StoreError& cause) {
  // The work is left to `begin`, whose caller is ready for it to fail too.
  needs_load_ = true;
  ++probe_.failures;
  retry_writes_at_ = now() + pause_after_failure;
  if (cause.kind == StoreError::Kind::disk_full) {
    tables_->space.note_disk_full(now());
    failure_.emplace(Code::disk_headroom, "the disk that holds the store is full");
  } else {
    failure_.emplace(Code::store_failed, fmt::format("the store cannot be written: {}", cause.what()));
  }
}

bool Engine::is_group_full() const { return tables_->space.is_transaction_full(); }

void Engine::checkpoint_if_due() {
  if (needs_load_) return;
  if (tables_->space.needs_checkpoint() && !failure_) {
    tables_->space.note_checkpoint();
    database_.checkpoint();
  }
  if (backup_ && backup_job_.expired()) backup_.reset();
  if (backup_) backup_->advance();
}

void Engine::configure(const Options& options) {
  const auto file = options_.file;
  options_ = options;
  options_.file = file;
  tables_->configure();
  apply_ordered_on_dead(*tables_);
}

void Engine::release_memory() {
  tables_->log.drop_cache();
  database_.run_script("PRAGMA shrink_memory");
}

void Engine::save_clock() { tables_->save_clock(); }

void Engine::refuse_while_failing() const {
  if (failure_ && tables_->now < retry_writes_at_) throw Refusal(*failure_);
}

void Engine::check_writable() {
  refuse_while_failing();
  // Finds out whether writing works again, so that readiness recovers without traffic.
  if (failure_) save_clock();
  if (const auto refusal = capacity_refusal(*tables_, default_priority)) throw Refusal(*refusal);
}

void Engine::append(Append& request, Receipt& receipt) {
  refuse_while_failing();
  store::append(*tables_, request, receipt);
  appended_ += receipt.ids.size() - receipt.duplicates;
}

Batch Engine::claim(std::string_view sink, const Claim& request) {
  return store::claim(*tables_, tables_->sinks.named(sink), request);
}

Instant Engine::claimable_at(std::string_view sink) {
  return needs_load_ ? retry_writes_at_ : tables_->sinks.named(sink).claimable_at;
}

Settlement Engine::settle(std::string_view sink, std::span<const Report> reports) {
  Sink& named = tables_->sinks.named(sink);
  Settlement settlement;
  for (const Report& report : reports) store::settle(*tables_, named, report, settlement);
  return settlement;
}

Renewal Engine::extend(std::string_view sink, std::span<const Report> reports) {
  Sink& named = tables_->sinks.named(sink);
  Renewal renewal;
  for (const Report& report : reports) store::extend(*tables_, named, report.lease_token, report.ids, renewal);
  return renewal;
}

void Engine::run_chores() {
  if (tables_->now >= retry_writes_at_ && store::next_chore(*tables_) <= tables_->now) store::run_chores(*tables_);
}

Instant Engine::next_chore() {
  return needs_load_ ? retry_writes_at_ : std::max(store::next_chore(*tables_), retry_writes_at_);
}

Status Engine::status() {
  Status status = storage_status(*tables_);
  if (failure_) {
    status.state = StorageState::failing;
    status.failure = failure_->what();
  }
  status.was_recovered = was_recovered_;
  for (const auto& [name, job] : jobs_) {
    if (const auto running = job.lock()) status.jobs.emplace_back(name, running->fraction);
  }
  status.commits = probe_;
  status.sinks = sink_statuses(*tables_);
  return status;
}

MessageView Engine::look_up(const MessageId& id) { return store::look_up(*tables_, id); }

Page Engine::list(std::string_view sink, const Filter& filter, Position start, std::size_t limit) {
  return store::list(*tables_, tables_->sinks.named(sink), filter, start, limit);
}

Change Engine::requeue(std::string_view sink, std::span<const MessageId> ids) {
  return store::requeue(*tables_, tables_->sinks.named(sink), ids);
}

Change Engine::requeue(std::string_view sink, const Filter& filter, Position start) {
  return store::requeue(*tables_, tables_->sinks.named(sink), filter, start);
}

Change Engine::delete_dead(std::string_view sink, std::span<const MessageId> ids) {
  return store::delete_dead(*tables_, tables_->sinks.named(sink), ids);
}

Change Engine::replay(std::string_view sink, const Replay& which, Position start) {
  return store::replay(*tables_, tables_->sinks.named(sink), which, start);
}

Change Engine::move(std::string_view from, std::string_view to, Position start, HeldKeys& held) {
  Sink& source = tables_->sinks.named(from);
  return store::move(*tables_, source, tables_->sinks.named(to), start, held);
}

Change Engine::discard(std::string_view sink, Position start) {
  return store::discard(*tables_, tables_->sinks.named(sink), start);
}

void Engine::pause(std::string_view sink) {
  Sink& named = tables_->sinks.named(sink);
  named.health.paused = named.work.changed = true;
}

void Engine::resume(std::string_view sink) {
  tables_->sinks.named(sink).health.paused = false;
  retry_now(sink);
}

void Engine::retry_now(std::string_view sink) {
  Sink& named = tables_->sinks.named(sink);
  named.health.forget_failures();
  named.failing_topics = {};
  named.work.changed = true;
  named.hurry(tables_->now);
}

Change Engine::purge(Instant until) { return store::purge(*tables_, until); }

std::uint64_t Engine::vacuum() { return tables_->space.shrink_towards(0); }

void Engine::request_checkpoint() { tables_->space.request_checkpoint(); }

void Engine::verify(Verification& state) { store::verify(*tables_, state); }

std::optional<std::uint64_t> Engine::back_up(const std::filesystem::path& path,
                                             const std::shared_ptr<JobProgress>& job) {
  if (backup_job_.lock() != job) {
    backup_.reset();
    backup_ = std::make_unique<BackupJob>(database_, path);
    backup_job_ = job;
  }
  return backup_->poll(*job);
}

std::shared_ptr<JobProgress> Engine::start_job(const std::string& name) {
  std::erase_if(jobs_, [](const auto& job) { return job.second.expired(); });
  auto job = std::make_shared<JobProgress>();
  if (!jobs_.try_emplace(name, job).second) {
    throw Refusal(Code::conflict, fmt::format("'{}' is running already; see `outboxd status`", printable(name)));
  }
  return job;
}

Position Engine::log_end() const {
  return position_in(tables_->log.open_segment().id, tables_->log.open_segment().messages.size());
}

}  // namespace outbox::store
