#include "admin/metrics.hpp"

#include <cmath>

#include "metrics/exposition.hpp"

namespace outbox::admin {
namespace {

void expose_ingest(Exposition& out, const IngestProbe& ingest) {
  out.counter("ingest_requests_total", "Requests answered with 202.", ingest.requests);
  out.counter("ingest_messages_total", "Messages stored.", ingest.messages);
  out.counter("ingest_duplicates_total", "Messages recognised as repeats and not stored again.", ingest.duplicates);
  out.counter("ingest_bytes_total", "Payload bytes of requests answered with 202.", ingest.bytes);
  for (std::size_t code = 0; code < codes.size(); ++code) {
    out.counter("ingest_refusals_total", "Requests refused.", ingest.refusals[code],
                {{"code", std::string(codes[code].name)}});
  }
}

void expose_store(Exposition& out, const store::Status& status) {
  out.histogram("commit_duration_seconds", "Time from the start of a transaction to the end of its sync.",
                status.commits.seconds);
  out.histogram("commit_messages", "Messages stored by each commit that stored any.", status.commits.messages);
  out.counter("commit_failures_total", "Transactions and checkpoints that failed.", status.commits.failures);
  out.gauge("storage_used_bytes", "Pages of the database that are in use.", status.used_bytes);
  out.gauge("storage_max_bytes", "The max_size setting.", status.max_bytes);
  out.gauge("storage_capacity_bytes",
            "What messages may use: max_size less the WAL and a reserve, or what the disk allows.",
            status.capacity_bytes);
  out.gauge("storage_reusable_bytes", "Free room inside the database file.", status.reusable_bytes);
  out.gauge("storage_growth_bytes_per_second", "Growth of undelivered messages on disk over the last minute.",
            status.growth_bytes_per_second);
  out.gauge("storage_seconds_until_full", "At that growth, until ordinary messages are refused.",
            status.seconds_until_full.value_or(INFINITY));
  for (std::size_t state = 0; state < store::storage_state_names.size(); ++state) {
    out.gauge("storage_state", "1 for the state that the store is in.", state == static_cast<std::size_t>(status.state),
              {{"state", std::string(store::storage_state_names[state])}});
  }
  out.counter("storage_early_evictions_total", "Delivered messages removed before keep_delivered to make room.",
              status.early_evictions);
  std::uint64_t lost = 0;
  for (const store::Incident& incident : status.incidents) lost += incident.lost_messages;
  out.counter("storage_incidents_total", "Times that the database was found damaged and replaced.",
              status.incidents.size());
  out.counter("storage_lost_messages_total", "Messages lost to that damage.", lost);
  out.gauge("storage_database_bytes", "Size of the database file.", status.database_bytes);
  out.gauge("storage_wal_bytes", "Size of the write-ahead log.", status.wal_bytes);
  out.gauge("storage_free_disk_bytes", "Free space on the data directory's filesystem.", status.free_disk_bytes);
  out.gauge("dedupe_keys", "Dedupe keys remembered.", status.dedupe_keys);
  out.gauge("dedupe_window_seconds", "How long keys are remembered; less than configured once max_keys is reached.",
            to_seconds(status.dedupe_window));
}

void expose_sink(Exposition& out, const store::SinkStatus& sink) {
  const Exposition::Labels labels{{"sink", sink.name}};
  const store::SinkCounters& counters = sink.counters;
  out.gauge("sink_pending_messages", "Messages that wait and have not failed.", counters.pending, labels);
  out.gauge("sink_leased_messages", "Messages being delivered.", counters.leased, labels);
  out.gauge("sink_retrying_messages", "Messages that wait after a failed attempt.", counters.retrying, labels);
  out.gauge("sink_dead_messages", "Dead letters.", counters.dead, labels);
  out.gauge("sink_pending_bytes", "Payload bytes of pending, leased and retrying messages.", counters.backlog_bytes,
            labels);
  out.gauge("sink_blocked_keys", "Ordering keys that a dead letter blocks.", counters.blocked_keys, labels);
  out.gauge("sink_oldest_age_seconds", "Age of the oldest message that is neither delivered nor dead.",
            to_seconds(sink.oldest_age), labels);
  out.gauge("sink_backoff_seconds", "Time until the sink is next tried.", to_seconds(sink.backoff), labels);
  out.gauge("sink_circuit_open", "1 while the circuit breaker is open.", sink.health.circuit_open, labels);
  out.gauge("sink_paused", "1 while the sink is paused.", sink.health.paused, labels);
  out.counter("sink_delivered_total", "Messages delivered.", counters.delivered_total, labels);
  out.counter("sink_retries_total", "Times that a message was put back after an attempt.", counters.retries_total,
              labels);
  out.counter("sink_dead_total", "Times that a message became a dead letter.", counters.dead_total, labels);
  out.counter("sink_dropped_total", "Messages given up by drop_oldest, keep_dead or a discard.", counters.dropped_total,
              labels);
  out.counter("sink_summarised_total", "Messages replaced by summaries.", counters.summarised_total, labels);
  out.counter("sink_expired_leases_total", "Messages whose lease ran out.", counters.expired_leases_total, labels);
  out.histogram("sink_delivery_latency_seconds", "Time from acceptance to delivery.", sink.delivery_seconds, labels);
}

}  // namespace

std::string render_metrics(const IngestProbe& ingest, bool is_draining, const store::Status& status) {
  Exposition out;
  expose_ingest(out, ingest);
  out.gauge("draining", "1 while a drain refuses new messages.", is_draining);
  expose_store(out, status);
  for (const store::SinkStatus& sink : status.sinks) expose_sink(out, sink);
  return out.text();
}

}  // namespace outbox::admin
