#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "deliver/sinks/postgres/connection.hpp"
#include "deliver/sinks/postgres/sql.hpp"

namespace outbox::deliver::postgres {

// Writes each batch in a transaction. Its calls block and may come from any thread; it opens no more connections than
// it has had calls at once.
class Writer {
 public:
  Writer(const PostgresOptions& options, const SinkPolicy& policy);

  Verdict write(std::vector<Message> messages);
  // Looks for the tables, and changes nothing.
  Verdict probe();
  void abort() { aborted_.ring(); }

 private:
  using Work = std::function<void(Connection&, Catalogue)>;

  // Runs `work` in a transaction that has begun, and rolls back unless it commits.
  Verdict attempt(const Work& work);
  Catalogue connect_and_begin(std::unique_ptr<Connection>& connection);
  Catalogue begin(Connection& connection);
  void create_own_table(Connection& connection, Catalogue& catalogue);
  void require(const Table& table, const Catalogue& catalogue) const;

  const PostgresOptions& options_;
  const std::string sink_name_;
  Bell aborted_;
  const Patience patience_;
  const std::vector<Statement> opening_;
  std::atomic<bool> may_create_ = true;
  std::once_flag fsync_warning_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace outbox::deliver::postgres
