#include "admin/status_api.hpp"

#include <cmath>

#include "metrics/exposition.hpp"

namespace outbox::admin {
namespace {

std::string time_if_any(WallTime time) { return time == WallTime{} ? "" : format_time(time); }

void write_storage(json::Writer& json, const store::Status& status) {
  json.key("storage").begin_object().member("state",
                                            store::storage_state_names[static_cast<std::size_t>(status.state)]);
  json.member_or_null("error", status.failure);
  json.member("used_bytes", status.used_bytes).member("max_bytes", status.max_bytes);
  json.member("capacity_bytes", status.capacity_bytes).member("reusable_bytes", status.reusable_bytes);
  json.member("database_bytes", status.database_bytes).member("wal_bytes", status.wal_bytes);
  json.member("free_disk_bytes", status.free_disk_bytes);
  json.member("growth_bytes_per_second", std::llround(status.growth_bytes_per_second));
  json.key("seconds_until_full")
      .raw(status.seconds_until_full ? std::to_string(std::llround(*status.seconds_until_full)) : "null");
  json.member("early_evictions", status.early_evictions);
  json.member("startup_check", status.was_recovered ? "recovered" : "ok").key("incidents").begin_array();
  for (const store::Incident& incident : status.incidents) {
    json.begin_object().member("at", format_time(incident.at)).member("cause", incident.cause);
    json.member("set_aside", incident.set_aside).member("recovered_messages", incident.recovered_messages);
    json.member("lost_messages", incident.lost_messages).end_object();
  }
  json.end_array().end_object();
}

void write_sink(json::Writer& json, const store::SinkStatus& sink) {
  const store::SinkCounters& counters = sink.counters;
  json.key(sink.name).begin_object().member("state", sink.state);
  json.member("pending", counters.pending).member("leased", counters.leased).member("retrying", counters.retrying);
  json.member("dead", counters.dead)
      .member("delivered", counters.delivered_total)
      .member("retries", counters.retries_total);
  json.member("dropped", counters.dropped_total).member("summarised", counters.summarised_total);
  json.member("expired_leases", counters.expired_leases_total);
  json.member("pending_bytes", counters.backlog_bytes).member("blocked_keys", counters.blocked_keys);
  json.member("oldest_age_seconds", to_seconds(sink.oldest_age)).member("backoff_seconds", to_seconds(sink.backoff));
  json.member("failures_in_a_row", sink.health.failures_in_a_row);
  json.member_or_null("last_success", time_if_any(sink.health.last_success));
  json.member_or_null("last_failure", time_if_any(sink.health.last_failure));
  json.member_or_null("last_error", sink.health.last_error).end_object();
}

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

Task<> show_status(Call& call) {
  const IngestProbe ingest = co_await call.agent.collect_ingest();
  const store::Status status = co_await call.store.run(std::mem_fn(&store::Engine::status));
  json::Writer& json = call.reply;
  json.begin_object().member("version", OUTBOXD_VERSION);
  json.member("draining", call.agent.is_draining()).member("accepted", ingest.messages);
  write_storage(json, status);
  json.key("jobs").begin_array();
  for (const auto& [name, progress] : status.jobs) {
    json.begin_object().member("name", name).member("progress", progress).end_object();
  }
  json.end_array();
  json.key("dedupe")
      .begin_object()
      .member("keys", status.dedupe_keys)
      .member("window_seconds", to_seconds(status.dedupe_window))
      .end_object();
  json.key("sinks").begin_object();
  for (const store::SinkStatus& sink : status.sinks) write_sink(json, sink);
  json.end_object().end_object();
}

std::string render_metrics(const IngestProbe& ingest, const store::Status& status) {
  Exposition out;
  expose_ingest(out, ingest);
  expose_store(out, status);
  for (const store::SinkStatus& sink : status.sinks) expose_sink(out, sink);
  return out.text();
}

}  // namespace outbox::admin
