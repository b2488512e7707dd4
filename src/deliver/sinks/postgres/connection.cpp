#include "deliver/sinks/postgres/connection.hpp"

#include <utility>

#include <libpq-fe.h>

#include "core/text.hpp"
#include "core/units.hpp"
#include "http/client/send_queue.hpp"

namespace outbox::deliver::postgres {
namespace {

// Less than this leaving the socket within a whole time-out is only the tail of a request being acknowledged.
constexpr int progress_min = 4096;

Failure failure_in(const PGresult* reply) {
  const auto field = [&](int code) {
    const char* text = PQresultErrorField(reply, code);
    return std::string(text ? text : "");
  };
  const std::string sqlstate = field(PG_DIAG_SQLSTATE);
  // Only libpq's own errors have no code.
  if (sqlstate.empty()) return Failure({Outcome::failed, "connection lost", printable(PQresultErrorMessage(reply))});
  const std::string detail = field(PG_DIAG_MESSAGE_DETAIL);
  return refusal(sqlstate, printable(field(PG_DIAG_MESSAGE_PRIMARY) + (detail.empty() ? "" : ". " + detail), 500));
}

Connection::Rows rows_in(const PGresult* reply) {
  Connection::Rows rows(PQntuples(reply));
  for (int row = 0; row < PQntuples(reply); ++row) {
    for (int field = 0; field < PQnfields(reply); ++field) rows[row].emplace_back(PQgetvalue(reply, row, field));
  }
  return rows;
}

}  // namespace

Connection::Connection(const std::string& url, const Patience& patience)
    : patience_(patience), link_(dial(url, patience)) {
  if (PQsetnonblocking(link_.get(), 1) != 0 || PQenterPipelineMode(link_.get()) != 1) throw_lost();
}

Connection::Rows Connection::run(std::span<const Statement> statements) {
  in_step_ = false;
  for (std::size_t i = 0; i < statements.size(); ++i)
    queue(statements[i], i > 0 && statements[i].sql == statements[i - 1].sql);
  if (PQpipelineSync(link_.get()) != 1) throw_lost();

  Rows rows;
  std::optional<Failure> first_failure;
  while (!in_step_) {
    const Reply reply = next_reply();
    // A null ends each statement's replies.
    if (!reply) continue;
    const auto status = PQresultStatus(reply.get());
    if (status == PGRES_PIPELINE_SYNC) {
      in_step_ = true;
    } else if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK) {
      rows = rows_in(reply.get());
    } else if (!first_failure) {
      first_failure = failure_in(reply.get());
      const char* severity = PQresultErrorField(reply.get(), PG_DIAG_SEVERITY_NONLOCALIZED);
      // Anything worse ends the session, so nothing more will come.
      if (!severity || std::string_view(severity) != "ERROR") break;
    }
  }
  if (first_failure) throw std::move(*first_failure);
  return rows;
}

bool Connection::reset() {
  if (!in_step_) return false;
  try {
    if (PQtransactionStatus(link_.get()) != PQTRANS_IDLE) run({"ROLLBACK"});
    return true;
  } catch (const Failure&) {
    return false;
  }
}

// Only the unnamed statement is used, since a pooler may give each transaction another session.
void Connection::queue(const Statement& statement, bool is_parsed) {
  std::vector<const char*> values;
  std::vector<int> sizes;
  for (const std::string& parameter : statement.parameters) {
    values.push_back(parameter.c_str());
    sizes.push_back(static_cast<int>(parameter.size()));
  }
  const std::vector<int> formats(values.size(), statement.is_binary ? 1 : 0);
  const int count = static_cast<int>(values.size());
  const int queued = is_parsed
                         ? PQsendQueryPrepared(link_.get(), "", count, values.data(), sizes.data(), formats.data(), 0)
                         : PQsendQueryParams(link_.get(), statement.sql.c_str(), count, nullptr, values.data(),
                                             sizes.data(), formats.data(), 0);
  if (queued != 1) throw_lost();
}

Connection::Reply Connection::next_reply() {
  while (PQisBusy(link_.get()) != 0) exchange_bytes();
  Reply reply(PQgetResult(link_.get()), PQclear);
  if (!reply && PQstatus(link_.get()) != CONNECTION_OK) throw_lost();
  return reply;
}

void Connection::exchange_bytes() {
  const int unsent = PQflush(link_.get());
  if (unsent < 0) throw_lost();
  // Flushing also reads.
  if (PQisBusy(link_.get()) == 0) return;
  const int socket = PQsocket(link_.get());
  // On a slow link, the kernel working off its buffer is the only progress to be seen.
  int backlog = http::unacknowledged_bytes(socket);
  while (!patience_.wait_for(socket, unsent != 0 ? POLLIN | POLLOUT : POLLIN)) {
    const int before = std::exchange(backlog, http::unacknowledged_bytes(socket));
    if (before - backlog < progress_min) {
      throw Failure({.outcome = Outcome::failed,
                     .error = "timed out: no answer from PostgreSQL within " + format_duration(patience_.timeout),
                     .timed_out = true});
    }
  }
  if (PQconsumeInput(link_.get()) != 1) throw_lost();
}

void Connection::throw_lost() const {
  throw Failure({Outcome::failed, "connection lost", printable(PQerrorMessage(link_.get()))});
}

}  // namespace outbox::deliver::postgres
