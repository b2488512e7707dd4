#include "deliver/driver.hpp"

#include <boost/asio/thread_pool.hpp>

#include "core/json/validate.hpp"
#include "core/text.hpp"
#include "deliver/sinks/postgres/writer.hpp"

namespace outbox::deliver {
namespace {

postgres::Message message_in(const Parcel& parcel) {
  return {parcel.ticket.id, parcel.record.received_wall, parcel.envelope.topic, parcel.payload};
}

class PostgresDriver final : public Driver {
 public:
  PostgresDriver(PostgresOptions options, const SinkPolicy& policy)
      : options_(std::move(options)),
        writer_(options_, policy),
        threads_(std::min(options_.connections, policy.concurrency)) {}

  Batching batching() const override { return Batching::together; }
  void abort() override { writer_.abort(); }

  std::optional<std::string> objection(const Parcel& parcel) const override {
    if (!parcel.envelope.is_json && json::scan(parcel.payload)) return "this sink takes only JSON";
    if (options_.mode == postgres::Mode::json) return std::nullopt;
    std::vector<postgres::Row> rows;
    return postgres::read_rows(options_, message_in(parcel), rows);
  }

  Task<Results> send(std::span<const Parcel> parcels) override {
    co_return co_await asio::co_spawn(threads_, write(parcels, setbacks_), use_task);
  }

  Task<Verdict> probe() override { co_return co_await asio::co_spawn(threads_, look(), use_task); }

 private:
  asio::awaitable<Results> write(std::span<const Parcel> parcels, std::size_t setbacks_seen) {
    // Batches that queued behind a hung connection go back untried, or their time-outs would add up.
    if (setbacks_ != setbacks_seen) co_return Results();
    std::vector<postgres::Message> messages(parcels.size());
    std::ranges::transform(parcels, messages.begin(), message_in);
    Verdict verdict = writer_.write(std::move(messages));
    if (verdict.timed_out || verdict.outcome == Outcome::unavailable) ++setbacks_;
    co_return for_all(std::move(verdict));
  }

  asio::awaitable<Verdict> look() { co_return writer_.probe(); }

  const PostgresOptions options_;
  postgres::Writer writer_;
  std::atomic<std::size_t> setbacks_ = 0;
  // One for each connection. Even in its asynchronous mode libpq reads files and derives keys, which a shard must not
  // wait for.
  asio::thread_pool threads_;
};

}  // namespace

std::string PostgresOptions::describe() const {
  std::string names;
  for (const postgres::Table& table : tables) names += (names.empty() ? "" : ", ") + printable(table.name);
  return "insert into " + names + " in PostgreSQL";
}

std::unique_ptr<Driver> PostgresOptions::make_driver(asio::io_context& /*shard*/, const SinkPolicy& policy) const {
  return std::make_unique<PostgresDriver>(*this, policy);
}

}  // namespace outbox::deliver
