#include "store/sql/schema.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace outbox::store {
namespace {

// docs/architecture.md explains the tables; the structs that load each one explain its columns.
constexpr const char* tables = R"(
CREATE TABLE meta(hash_seed INTEGER NOT NULL, clock INTEGER NOT NULL, enrolled INTEGER NOT NULL,
                  stored_messages INTEGER NOT NULL);

CREATE TABLE part(position INTEGER PRIMARY KEY, nonce, encoding, checksum, meta, body);

CREATE TABLE work(sink, dead, position, mask, bytes, received, topics, rank, stage, priority, key, attempts,
                  batch_limit, strikes, due, tried_at, requeued_at, replay, token, died_at, class, error,
                  PRIMARY KEY(sink, dead, position)) WITHOUT ROWID;
CREATE INDEX work_by_turn ON work(sink, stage, rank, position) WHERE +stage <= 2;
CREATE INDEX work_by_key ON work(sink, key, position) WHERE key != 0;
CREATE INDEX work_by_death ON work(sink, due) WHERE dead = 1;

CREATE TABLE sink(id INTEGER PRIMARY KEY, name, pending, leased, retrying, dead, backlog_bytes, chain_rows,
                  blocked_keys, delivered_total, retries_total, dead_total, dropped_total, summarised_total,
                  expired_leases_total, paused, circuit_open, failures_in_a_row, backoff_rounds, backoff_until,
                  retry_after_until, last_pass_started, last_success, last_failure, last_error);

CREATE TABLE rerouted(segment, sink, mask, PRIMARY KEY(segment, sink)) WITHOUT ROWID;
CREATE TABLE history(segment INTEGER PRIMARY KEY, settled_at, is_passed_over DEFAULT 0);
CREATE INDEX history_by_age ON history(is_passed_over, settled_at);

CREATE TABLE dedupe(serial INTEGER PRIMARY KEY, at, nonce, entries);

CREATE TABLE sequence(key INTEGER PRIMARY KEY, last);
CREATE TABLE ordered_topic(name PRIMARY KEY, priority) WITHOUT ROWID;

CREATE TABLE incident(at, cause, set_aside, recovered_messages, lost_messages);
)";

}  // namespace

void prepare_schema(Database& database) {
  const bool is_new = database.number("SELECT count(*) FROM sqlite_schema") == 0;
  if (!is_new && database.number("PRAGMA application_id") != application_id) {
    throw StoreError("it belongs to another program");
  }
  if (const auto version = database.number("PRAGMA user_version"); version > format_version) {
    throw StoreError(fmt::format("it has format version {}, and this outboxd reads up to {}; run a newer outboxd",
                                 version, format_version));
  }
  database.start_writing();
  if (is_new) {
    database.run_script(fmt::format("BEGIN; PRAGMA application_id = {}; PRAGMA user_version = {}; {}", application_id,
                                    format_version, tables));
    database.run("INSERT INTO meta VALUES(?, 0, 0, 0)", random_number());
    database.commit();
  }
  // A killed process can leave a commit that is visible but was never synced.
  database.checkpoint();
}

}  // namespace outbox::store
