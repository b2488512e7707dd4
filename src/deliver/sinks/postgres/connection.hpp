#pragma once

#include <span>

#include "deliver/sinks/postgres/dial.hpp"
#include "deliver/sinks/postgres/statement.hpp"

struct pg_result;

namespace outbox::deliver::postgres {

// A session with the server. Its calls block, within its patience, and throw a Failure.
class Connection {
 public:
  using Rows = std::vector<std::vector<std::string>>;

  Connection(const std::string& url, const Patience& patience);

  // Sends the statements in one round trip, and returns the rows of the last. After a refusal the rest do not run.
  Rows run(std::span<const Statement> statements);
  Rows run(const Statement& statement) { return run({&statement, 1}); }

  // Rolls back whatever is open. False if the session is of no further use.
  bool reset();

 private:
  using Reply = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  void queue(const Statement& statement, bool is_parsed);
  Reply next_reply();
  void exchange_bytes();
  [[noreturn]] void throw_lost() const;

  Patience patience_;
  Link link_;
  bool in_step_ = true;  // every reply has been read
};

}  // namespace outbox::deliver::postgres
