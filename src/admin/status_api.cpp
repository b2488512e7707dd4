#include "admin/status_api.hpp"

#include "metrics/exposition.hpp"

namespace outbox::admin {
namespace {

std::string time_if_any(WallTime time) { return time == WallTime{} ? "" : format_time(time); }

void write_sink(json::Writer& json, const store::SinkStatus& sink) {
  const store::SinkCounters& counters = sink.counters;
  json.key(sink.name).begin_object().member("state", sink.state);
  json.member("pending", counters.pending).member("leased", counters.leased).member("retrying", counters.retrying);
  json.member("dead", counters.dead)
      .member("delivered", counters.delivered_total)
      .member("retries", counters.retries_total);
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
  out.histogram("sink_delivery_latency_seconds", "Time from acceptance to delivery.", sink.delivery_seconds, labels);
}

}  // namespace

Task<> show_status(Call& call) {
  const store::Status status = co_await call.store.run(std::mem_fn(&store::Engine::status));
  json::Writer& json = call.reply;
  json.begin_object().member("version", OUTBOXD_VERSION);
  json.key("storage")
      .begin_object()
      .member("state", status.failure.empty() ? "ok" : "failing")
      .member_or_null("error", status.failure);
  json.member("used_bytes", status.used_bytes)
      .member("database_bytes", status.database_bytes)
      .member("wal_bytes", status.wal_bytes);
  json.member("free_disk_bytes", status.free_disk_bytes).end_object();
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
