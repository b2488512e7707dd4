#include "store/engine.hpp"

#include "core/file.hpp"
#include "store/ops/append.hpp"
#include "store/ops/claim.hpp"
#include "store/ops/dead_letters.hpp"
#include "store/ops/inspect.hpp"
#include "store/ops/settle.hpp"
#include "store/sql/schema.hpp"

namespace outbox::store {
namespace {

constexpr std::size_t checkpoint_pages = 1000;
constexpr Duration pause_after_failure = 1s;

std::uint64_t size_or_zero(const std::filesystem::path& file) {
  std::error_code missing;
  const auto size = std::filesystem::file_size(file, missing);
  return missing ? 0 : size;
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
  for (Sink& sink : tables_->sinks) {
    release_abandoned_leases(*tables_, sink);
    if (!sink.policy.dead_blocks_key) unblock_keys(*tables_, sink);
  }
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
  // First, so that no settlement sees a lease that has run out.
  if (tables_->now < retry_writes_at_) return;
  for (Sink& sink : tables_->sinks) expire_leases(*tables_, sink);
}

void Engine::commit() {
  tables_->flush();
  const bool has_written = database_.has_written();
  database_.commit();
  if (!has_written) return;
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
    failure_.emplace(Code::disk_headroom, "the disk that holds the store is full");
  } else {
    failure_.emplace(Code::store_failed, fmt::format("the store cannot be written: {}", cause.what()));
  }
}

void Engine::checkpoint_if_due() {
  if (database_.wal_pages() >= checkpoint_pages && !needs_load_ && !failure_) database_.checkpoint();
}

void Engine::configure(const Options& options) {
  const auto file = options_.file;
  options_ = options;
  options_.file = file;
  tables_->sinks.configure();
  for (Sink& sink : tables_->sinks) {
    if (!sink.policy.dead_blocks_key) unblock_keys(*tables_, sink);
  }
}

void Engine::save_clock() { tables_->save_clock(); }

void Engine::refuse_while_failing() const {
  if (failure_ && tables_->now < retry_writes_at_) throw Refusal(*failure_);
}

void Engine::check_writable() {
  refuse_while_failing();
  // Finds out whether writing works again, so that readiness recovers without traffic.
  if (failure_) save_clock();
}

void Engine::append(Append& request, Receipt& receipt) {
  refuse_while_failing();
  store::append(*tables_, request, receipt);
  appended_ += receipt.ids.size() - receipt.duplicates;
}

Batch Engine::claim(std::string_view sink, const Claim& request, std::size_t claimants) {
  return store::claim(*tables_, tables_->sinks.named(sink), request, claimants);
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
  const Instant now = tables_->now;
  if (now < retry_writes_at_) return;
  if (tables_->next_history_expiry() <= now) tables_->expire_some_history();
  if (tables_->dedupe.next_expiry() <= now) tables_->dedupe.expire_some(now);
}

Instant Engine::next_chore() {
  if (needs_load_) return retry_writes_at_;
  Instant next = std::min(tables_->next_history_expiry(), tables_->dedupe.next_expiry());
  for (const Sink& sink : tables_->sinks) next = std::min(next, sink.leases.next_expiry());
  return std::max(next, retry_writes_at_);
}

Status Engine::status() {
  const auto pages = database_.number("PRAGMA page_count") - database_.number("PRAGMA freelist_count");
  std::error_code unknown;
  const auto space = std::filesystem::space(options_.file, unknown);
  return {.failure = failure_ ? failure_->what() : "",
          .used_bytes = static_cast<std::uint64_t>(pages * database_.number("PRAGMA page_size")),
          .database_bytes = size_or_zero(options_.file),
          .wal_bytes = size_or_zero(options_.file.native() + "-wal"),
          .free_disk_bytes = unknown ? 0 : space.available,
          .dedupe_keys = tables_->dedupe.size(),
          .dedupe_window = tables_->dedupe.window_in_effect(tables_->now),
          .commits = probe_,
          .sinks = sink_statuses(*tables_)};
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

}  // namespace outbox::store
