#include "app/shard_parts.hpp"

#include <future>

namespace outbox::app {

ShardParts::ShardParts(std::size_t number, Commons& commons)
    : thread(number),
      store_(commons.store, executor()),
      ingest_(store_, commons.clock, commons.draining),
      admin_(store_, commons.agent),
      publishers_(store_),
      ingest_server(executor(), ingest_, commons.ingest_limits),
      admin_server(executor(), admin_, commons.admin_limits) {}

Task<> ShardParts::configure_listeners(const Config& config, admin::Options admin_options) {
  ingest_.configure(config.ingest);
  ingest_server.use_tls(config.tls);
  admin_.configure(std::move(admin_options));
  admin_server.use_tls(config.admin_tls);
  co_return;
}

Task<> ShardParts::configure_store(const store::Options& options) {
  const auto configure = [&](store::Engine& engine) { engine.configure(options); };
  co_await store_.run(configure);
}

Task<> ShardParts::configure_publishers(std::vector<deliver::SinkOptions> sinks) {
  publishers_.configure(sinks);
  // By then those that retire have withdrawn their claims.
  co_await asio::post(executor(), use_task);
}

Task<IngestProbe> ShardParts::copy_probe() const { co_return ingest_.probe(); }

Task<> ShardParts::await_store() {
  const auto nothing = [](store::Engine& /*engine*/) {};
  co_await store_.run(nothing);
}

Task<> ShardParts::stop(Timer::time_point deadline) {
  TaskGroup stopping(executor());
  stopping.spawn(ingest_server.stop(deadline));
  stopping.spawn(admin_server.stop(deadline));
  stopping.spawn(publishers_.stop(deadline));
  co_await stopping.join();
}

void run_and_wait(const Executor& shard, Task<> task) {
  const auto done = std::make_shared<std::promise<std::exception_ptr>>();
  auto outcome = done->get_future();
  asio::co_spawn(shard, std::move(task), [done](const std::exception_ptr& escaped) { done->set_value(escaped); });
  if (const auto escaped = outcome.get()) std::rethrow_exception(escaped);
}

}  // namespace outbox::app
