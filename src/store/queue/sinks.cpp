#include "store/queue/sinks.hpp"

#include <fnmatch.h>

#include "core/refusal.hpp"
#include "core/text.hpp"

namespace outbox::store {
namespace {

constexpr std::size_t cached_routes_max = 4096;

auto columns(SinkId& id, std::string& name, SinkCounters& counters, SinkHealth& health) {
  return std::tie(id, name, counters.pending, counters.leased, counters.retrying, counters.dead, counters.backlog_bytes,
                  counters.chain_rows, counters.blocked_keys, counters.delivered_total, counters.retries_total,
                  counters.dead_total, counters.dropped_total, counters.summarised_total, counters.expired_leases_total,
                  health.paused, health.circuit_open, health.failures_in_a_row, health.backoff_rounds,
                  health.backoff_until, health.retry_after_until, health.last_pass_started, health.last_success,
                  health.last_failure, health.last_error);
}

auto columns(Sink& sink) { return columns(sink.id, sink.policy.name, sink.work.counters, sink.health); }

void restore_leases(Sink& sink, MessageLog& log, Instant now) {
  for (Work& row : sink.work.leased().take()) {
    const auto segment = log.read(row.segment);
    LeasedRow leased(row.progress, segment->nonce);
    row.mask.for_each([&](std::size_t index) {
      Facts message = segment->facts(index);
      if (segment->corrupt) message.key = row.progress.key;
      leased.messages.push_back(message);
      if (message.key != 0) sink.chains.hold(message.key, now);
    });
    leased.row = std::move(row);
    sink.leases.restore(std::move(leased), now);
  }
}

}  // namespace

void Sinks::load(Instant now) {
  sinks_.clear();
  auto rows = database_.query("SELECT * FROM sink ORDER BY id");
  while (std::apply([&](auto&... fields) { return rows.next(fields...); }, columns(add()))) {
    restore_leases(sinks_.back(), log_, now);
  }
  sinks_.pop_back();
}

void Sinks::configure() {
  routes_.clear();
  for (Sink& sink : sinks_) sink.configured = false;
  for (const SinkPolicy& policy : configured_) {
    Sink* sink = find(policy.name);
    if (!sink) {
      sink = &add();
      sink->work.changed = true;
    }
    sink->policy = policy;
    sink->configured = true;
    if (!policy.breaker.enabled) sink->health.circuit_open = false;
    sink->wake_claims();
  }
}

bool Sinks::save() {
  const auto write = [&](const auto&... fields) {
    database_.run("REPLACE INTO sink VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  fields...);
  };
  bool saved = false;
  for (Sink& sink : sinks_) {
    if (!std::exchange(sink.work.changed, false)) continue;
    std::apply(write, columns(sink));
    saved = true;
  }
  return saved;
}

Sink* Sinks::find(std::string_view name) {
  const auto sink = std::ranges::find_if(sinks_, [&](const Sink& each) { return each.policy.name == name; });
  return sink == sinks_.end() ? nullptr : &*sink;
}

Sink& Sinks::named(std::string_view name) {
  if (Sink* sink = find(name)) return *sink;
  throw Refusal(Code::not_found, fmt::format("there is no sink named '{}'", printable(name)));
}

const std::vector<SinkId>& Sinks::route(const std::string& topic) {
  if (const auto known = routes_.find(topic); known != routes_.end()) return known->second;
  if (routes_.size() == cached_routes_max) routes_.clear();
  auto& route = routes_[topic];
  const auto matches = [&](const std::string& glob) { return fnmatch(glob.c_str(), topic.c_str(), 0) == 0; };
  for (const Sink& sink : sinks_) {
    if (sink.configured && std::ranges::any_of(sink.policy.topics, matches)) route.push_back(sink.id);
  }
  return route;
}

}  // namespace outbox::store
