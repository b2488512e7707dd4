#include "app/agent.hpp"

#include <future>
#include <list>

#include "admin/service.hpp"
#include "app/data_dir.hpp"
#include "deliver/publisher.hpp"
#include "http/server/listener.hpp"
#include "ingest/service.hpp"
#include "runtime/shard.hpp"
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

// From outside the shards: runs `task` on one and waits.
void run_and_wait(const Executor& shard, Task<> task) {
  const auto done = std::make_shared<std::promise<void>>();
  asio::co_spawn(shard, std::move(task), [done](const std::exception_ptr& escaped) {
    if (escaped) std::rethrow_exception(escaped);
    done->set_value();
  });
  done->get_future().wait();
}

}  // namespace

class Agent::Parts {
 public:
  Parts(Config config, const Clock& clock)
      : config_(std::move(config)), data_dir_(config_.data_dir), store_(open_store(config_, clock)) {
    for (std::size_t number = 0; number < config_.shards; ++number) shards_.emplace_back(number, *this);
    ingest_listener = std::make_unique<http::Listener>(shards_.front().thread.executor(), config_.listen);
    admin_listener = std::make_unique<http::Listener>(shards_.front().thread.executor(), config_.admin_listen);
    accepting_.emplace(shards_.front().thread.executor());

    admin_options_ = {config_.admin_token.empty() ? data_dir_.admin_token() : config_.admin_token, config_.store.sinks,
                      [this] { return collect_ingest(); }};
    publish_addresses();
    // From the last shard down, since the first also accepts.
    auto owner = shards_.rbegin();
    for (const auto& sink : config_.sinks) {
      if (!sink.destination) continue;
      auto driver = sink.destination->make_driver(owner->thread.executor().context(), sink.policy);
      owner->publishers.emplace_back(owner->store, sink.policy, std::move(driver));
      if (++owner == shards_.rend()) owner = shards_.rbegin();
    }
    for (ShardParts& shard : shards_) run_and_wait(shard.thread.executor(), start_publishers(shard));
    run_and_wait(shards_.front().thread.executor(), start_accepting());
  }

  void stop(Duration grace) {
    data_dir_.remove(DataDir::ingest_url_file);
    data_dir_.remove(DataDir::admin_url_file);
    run_and_wait(shards_.front().thread.executor(), stop_everything(Timer::clock_type::now() + grace));
    // The store thread posts to the shards, and their threads use the parts, so each goes before what it uses.
    store_.reset();
    for (ShardParts& shard : shards_) shard.thread.stop();
    ingest_listener.reset();
    admin_listener.reset();
  }

 private:
  // One shard and all that it owns.
  struct ShardParts {
    ShardParts(std::size_t number, Parts& agent)
        : thread(number),
          store(*agent.store_, thread.executor()),
          ingest(agent.config_.ingest, store),
          admin(agent.admin_options_, store),
          ingest_server(thread.executor(), ingest, agent.ingest_limits_),
          admin_server(thread.executor(), admin, agent.admin_limits_) {}

    Shard thread;
    store::Client store;
    ingest::Service ingest;
    admin::Service admin;
    http::Server ingest_server, admin_server;
    std::list<deliver::Publisher> publishers;
  };

  // Not worth refusing to start over: a full disk must not keep the agent from draining.
  void publish_addresses() const {
    try {
      data_dir_.write(DataDir::ingest_url_file, ingest_listener->address().local_url());
      data_dir_.write(DataDir::admin_url_file, admin_listener->address().local_url());
    } catch (const std::system_error& error) {
      log::warning("commands will need --url to find this agent: {}", error.what());
    }
  }

  static Task<> start_publishers(ShardParts& shard) {
    for (auto& publisher : shard.publishers) publisher.start();
    co_return;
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
    TaskGroup stopping(shards_.front().thread.executor());
    for (ShardParts& shard : shards_) {
      const Executor owner = shard.thread.executor();
      stopping.spawn(run_on(owner, shard.ingest_server.stop(deadline)));
      stopping.spawn(run_on(owner, shard.admin_server.stop(deadline)));
      for (auto& publisher : shard.publishers) stopping.spawn(run_on(owner, publisher.stop(deadline)));
    }
    co_await stopping.join();
  }

  static Task<IngestProbe> copy_probe(const ShardParts& shard) { co_return shard.ingest.probe(); }

  Task<IngestProbe> collect_ingest() {
    IngestProbe total;
    for (ShardParts& shard : shards_) total += co_await run_on(shard.thread.executor(), copy_probe(shard));
    co_return total;
  }

  Config config_;
  DataDir data_dir_;
  admin::Options admin_options_;
  http::Limits ingest_limits_, admin_limits_;
  std::unique_ptr<store::StoreThread> store_;
  std::list<ShardParts> shards_;
  std::optional<TaskGroup> accepting_;

 public:
  std::unique_ptr<http::Listener> ingest_listener, admin_listener;
};

Agent::Agent(Config config, const Clock& clock) : parts_(std::make_unique<Parts>(std::move(config), clock)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): if the threads cannot be stopped, the process must end.
Agent::~Agent() { parts_->stop(grace); }

const http::Address& Agent::ingest_address() const { return parts_->ingest_listener->address(); }
const http::Address& Agent::admin_address() const { return parts_->admin_listener->address(); }

}  // namespace outbox::app
