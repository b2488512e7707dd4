#include "app/agent.hpp"

#include <boost/asio/detached.hpp>
#include <boost/asio/thread_pool.hpp>

#include "app/settings.hpp"
#include "http/server/listener.hpp"
#include "store/store_thread.hpp"

namespace outbox::app {
namespace {

std::unique_ptr<store::StoreThread> open_store(const Config& config, const Clock& clock) {
  DataDir(config.data_dir).create();
  try {
    return std::make_unique<store::StoreThread>(config.store, clock);
  } catch (const store::StoreError& error) {
    if (error.kind == store::StoreError::Kind::locked) {
      throw std::runtime_error(
          fmt::format("the data directory {} is in use by another outboxd", config.data_dir.native()));
    }
    throw std::runtime_error(fmt::format("cannot open {}: {}", config.store.file.native(), error.what()));
  }
}

}  // namespace

class Agent::Parts final : public admin::Agent {
 public:
  Parts(const Config& config, const Clock& clock)
      : data_dir_(config.data_dir),
        store_(open_store(config, clock)),
        commons_{*store_, clock, *this},
        settings_(config, shards_) {
    for (std::size_t number = 0; number < config.shards; ++number) shards_.emplace_back(number, commons_);
    ingest_listener = std::make_unique<http::Listener>(first_shard(), config.listen);
    admin_listener = std::make_unique<http::Listener>(first_shard(), config.admin_listen);
    accepting_.emplace(first_shard());
    settings_.apply_at_start();
    publish_addresses(config);
    run_and_wait(first_shard(), start_accepting());
  }

  void stop(Duration grace) {
    data_dir_.remove(DataDir::ingest_url_file);
    data_dir_.remove(DataDir::admin_url_file);
    run_and_wait(first_shard(), stop_everything(Timer::clock_type::now() + grace));
    // Each goes before what it uses: a reload uses the store, which posts to the shards, whose threads use the parts.
    reloader_.join();
    store_.reset();
    for (ShardParts& shard : shards_) shard.thread.stop();
    ingest_listener.reset();
    admin_listener.reset();
  }

  // A failure has been logged, and nobody waits to hear of it.
  void start_reload() { asio::co_spawn(reloader_, reload_here(), asio::detached); }

  Task<std::vector<std::string>> reload() override {
    co_return co_await asio::co_spawn(reloader_, reload_here(), use_task);
  }

  Task<IngestProbe> collect_ingest() override {
    IngestProbe total;
    for (ShardParts& shard : shards_) total += co_await run_on(shard.executor(), shard.copy_probe());
    co_return total;
  }

  bool is_draining() const override { return commons_.draining; }

  Task<> set_draining(bool draining) override {
    if (commons_.draining.exchange(draining) != draining)
      log::info("{}", draining ? "draining: no message is accepted, and delivery goes on" : "accepting messages again");
    for (ShardParts& shard : shards_) co_await run_on(shard.executor(), shard.await_store());
  }

 private:
  Executor first_shard() { return shards_.front().executor(); }

  asio::awaitable<std::vector<std::string>> reload_here() { co_return settings_.reload(); }

  // Not worth refusing to start over: a full disk must not keep the agent from draining.
  void publish_addresses(const Config& config) const {
    try {
      data_dir_.write(DataDir::ingest_url_file, ingest_listener->address().local_url(config.tls != nullptr));
      data_dir_.write(DataDir::admin_url_file, admin_listener->address().local_url(config.admin_tls != nullptr));
    } catch (const std::system_error& error) {
      log::warning("commands will need --url to find this agent: {}", error.what());
    }
  }

  Task<> start_accepting() {
    std::vector<http::Server*> ingest_servers, admin_servers;
    for (ShardParts& shard : shards_) {
      ingest_servers.push_back(&shard.ingest_server);
      admin_servers.push_back(&shard.admin_server);
    }
    accepting_->spawn(ingest_listener->accept_for(std::move(ingest_servers)));
    accepting_->spawn(admin_listener->accept_for(std::move(admin_servers)));
    co_return;
  }

  Task<> stop_everything(Timer::time_point deadline) {
    ingest_listener->close();
    admin_listener->close();
    co_await accepting_->join();
    TaskGroup stopping(first_shard());
    for (ShardParts& shard : shards_) stopping.spawn(run_on(shard.executor(), shard.stop(deadline)));
    co_await stopping.join();
  }

  DataDir data_dir_;
  std::unique_ptr<store::StoreThread> store_;
  Commons commons_;
  std::list<ShardParts> shards_;
  Settings settings_;
  std::optional<TaskGroup> accepting_;
  // Reloads read files, which a shard must not wait for. One thread, so that they take turns.
  asio::thread_pool reloader_{1};

 public:
  std::unique_ptr<http::Listener> ingest_listener, admin_listener;
};

Agent::Agent(const Config& config, const Clock& clock) : parts_(std::make_unique<Parts>(config, clock)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): if the threads cannot be stopped, the process must end.
Agent::~Agent() { parts_->stop(grace); }

void Agent::start_reload() { parts_->start_reload(); }

const http::Address& Agent::ingest_address() const { return parts_->ingest_listener->address(); }
const http::Address& Agent::admin_address() const { return parts_->admin_listener->address(); }

}  // namespace outbox::app
