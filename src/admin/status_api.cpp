#include "admin/status_api.hpp"

#include <cmath>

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

}  // namespace outbox::admin
