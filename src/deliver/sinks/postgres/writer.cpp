#include "deliver/sinks/postgres/writer.hpp"

#include "core/json/writer.hpp"
#include "core/log.hpp"

namespace outbox::deliver::postgres {
namespace {

// For this transaction only, so that they hold behind a pooler. Any synchronous_commit but "off" waits for the disk.
// The others keep a session that the agent gave up on from queueing for locks, or holding its own, for hours.
constexpr std::string_view set_up = R"(SELECT
  CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END,
  CASE current_setting('lock_timeout') WHEN '0' THEN set_config('lock_timeout', $1, true) END,
  set_config('tcp_keepalives_idle', '60', true), set_config('tcp_keepalives_interval', '10', true))";

// Asked anew for each batch: with a remembered type, a message could die of a limit that has since been lifted.
constexpr std::string_view describe_tables = R"(SELECT
  name, concat(attrelid, '/', pg_relation_filenode(attrelid)), attname, format_type(atttypid, atttypmod),
  current_setting('fsync')
  FROM json_array_elements_text($1::json) AS name, LATERAL (SELECT * FROM pg_attribute
    WHERE attrelid = to_regclass(name) AND attnum > 0 AND NOT attisdropped OFFSET 0) AS attribute)";

std::vector<Statement> opening_statements(const PostgresOptions& options, const Patience& patience) {
  std::string names;
  json::Writer list(names);
  list.begin_array();
  for (const Table& table : options.tables) list.value(quote_table(table.name));
  if (!options.ledger.empty()) list.value(quote_table(options.ledger));
  list.end_array();
  return {{"BEGIN ISOLATION LEVEL READ COMMITTED"},
          {std::string(set_up), {std::to_string(patience.milliseconds() / 2 + 1)}},
          {std::string(describe_tables), {names}}};
}

// A failure before anything of a message was sent cannot be the messages' fault.
Failure as_sink_wide(Failure failure) {
  failure.verdict.outcome = Outcome::unavailable;
  failure.verdict.sink_wide = true;
  failure.verdict.timed_out = false;
  return failure;
}

}  // namespace

Writer::Writer(const PostgresOptions& options, const SinkPolicy& policy)
    : options_(options),
      sink_name_(policy.name),
      patience_{policy.timeout, aborted_},
      opening_(opening_statements(options, patience_)) {}

Verdict Writer::write(std::vector<Message> messages) {
  std::vector<Row> rows;
  if (options_.mode != Mode::json) {
    // A batch comes by priority.
    std::ranges::sort(messages, {}, [](const Message& message) { return message.id.position; });
    for (const Message& message : messages) read_rows(options_, message, rows);
  }
  // Read before the catalogue is, for another thread may create the table in between.
  const bool may_create = may_create_;
  return attempt([&](Connection& connection, Catalogue catalogue) {
    std::vector<Statement> statements;
    if (options_.mode == Mode::json) {
      const Table& table = options_.tables[0];
      if (may_create) create_own_table(connection, catalogue);
      require(table, catalogue);
      statements.push_back(insert_json(table, catalogue.at(quote_table(table.name)), messages));
    } else {
      const auto needs_ledger = [&](const Row& row) {
        const Table& table = options_.tables[row.table];
        return !table.update.empty() || !row.has_key(table);
      };
      if (may_create && !options_.ledger.empty() && std::ranges::any_of(rows, needs_ledger))
        create_own_table(connection, catalogue);
      for (std::size_t table = 0; table < options_.tables.size(); ++table) {
        if (std::ranges::find(rows, table, &Row::table) != rows.end()) require(options_.tables[table], catalogue);
      }
      const bool has_ledger = catalogue.contains(quote_table(options_.ledger));
      insert_rows(options_.tables, catalogue, has_ledger ? options_.ledger : "", rows, statements);
    }
    statements.push_back({"COMMIT"});
    connection.run(statements);
  });
}

Verdict Writer::probe() {
  return attempt([&](Connection& connection, const Catalogue& catalogue) {
    if (connection.run({"SHOW transaction_read_only"}) == Connection::Rows{{"on"}})
      throw out_of_reach("the server is read-only");
    for (const Table& table : options_.tables) {
      if (options_.mode == Mode::json && !catalogue.contains(quote_table(table.name))) continue;
      require(table, catalogue);
      const Statement may_insert{"SELECT has_any_column_privilege($1, 'INSERT')", {quote_table(table.name)}};
      if (connection.run(may_insert) != Connection::Rows{{"t"}})
        throw out_of_reach(fmt::format("no permission to insert into {}", printable(table.name)));
    }
  });
}

Verdict Writer::attempt(const Work& work) {
  std::unique_ptr<Connection> connection;
  Verdict verdict;
  try {
    Catalogue catalogue = connect_and_begin(connection);
    work(*connection, std::move(catalogue));
  } catch (const Failure& failure) {
    verdict = failure.verdict;
  } catch (const std::system_error& error) {
    verdict = out_of_reach(error.what()).verdict;
  }
  // After a failover the old server may live on, read-only, and only a new connection finds the new one.
  const bool is_reusable = connection && !verdict.sink_wide && connection->reset();
  const std::lock_guard lock(mutex_);
  if (is_reusable) idle_.push_back(std::move(connection));
  if (verdict.sink_wide) idle_.clear();
  return verdict;
}

Catalogue Writer::connect_and_begin(std::unique_ptr<Connection>& connection) {
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  for (bool was_idle = connection != nullptr;; was_idle = false) {
    try {
      if (!was_idle) connection = std::make_unique<Connection>(options_.url, patience_);
      return begin(*connection);
    } catch (const Failure& failure) {
      // That the server closed an idle connection is no news about the server now.
      if (!was_idle || failure.verdict.timed_out) throw as_sink_wide(failure);
      connection.reset();
    }
  }
}

Catalogue Writer::begin(Connection& connection) {
  Catalogue catalogue;
  for (const auto& column : connection.run(opening_)) {
    Layout& layout = catalogue[column.at(0)];
    layout.generation = column.at(1);
    layout.types[column.at(2)] = column.at(3);
    if (column.at(4) != "off") continue;
    std::call_once(fsync_warning_, [&] {
      log::warning("sink {}: the server runs with fsync = off, so a power cut there can lose delivered rows",
                   sink_name_);
    });
  }
  return catalogue;
}

// The table of the mode json, or else the ledger. Leaves a transaction open, as it found one.
void Writer::create_own_table(Connection& connection, Catalogue& catalogue) {
  const bool is_ledger = options_.mode != Mode::json;
  const std::string& name = is_ledger ? options_.ledger : options_.tables[0].name;
  if (!catalogue.contains(quote_table(name))) {
    // Two sessions that create one table at once collide in spite of IF NOT EXISTS.
    const std::vector<Statement> create{{"SELECT pg_advisory_xact_lock(hashtext('outboxd creates a table'))"},
                                        {is_ledger ? create_ledger(name) : create_json_table(name)},
                                        {"COMMIT"}};
    try {
      connection.run(create);
    } catch (const Failure& failure) {
      if (!is_ledger || (failure.sqlstate != "42501" && failure.sqlstate != "3F000")) throw as_sink_wide(failure);
      throw out_of_reach(
          fmt::format("may not create the table {}, which keeps a retry from repeating a row or undoing a later "
                      "update; create it as the manual shows, or set use_ledger = false",
                      printable(name)));
    }
    catalogue = begin(connection);
  }
  // A table that vanishes later was dropped by someone, who may want it back with its own constraints and grants.
  if (!is_ledger) may_create_ = false;
}

void Writer::require(const Table& table, const Catalogue& catalogue) const {
  const auto fail = [&](const std::string& what) {
    Failure failure = out_of_reach(fmt::format("the table {} {}", printable(table.name), what));
    failure.verdict.sink_wide = options_.tables.size() == 1;
    throw std::move(failure);
  };
  const auto found = catalogue.find(quote_table(table.name));
  if (found == catalogue.end()) fail("does not exist");
  for (const Column& column : table.columns) {
    if (!found->second.types.contains(column.name)) fail("has no column " + printable(column.name));
  }
}

}  // namespace outbox::deliver::postgres
