#include "app/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "http/server/tls.hpp"

namespace outbox::app {

void run_and_wait(const Executor& shard, Task<> task) {
  const auto done = std::make_shared<std::promise<std::exception_ptr>>();
  auto outcome = done->get_future();
  asio::co_spawn(shard, std::move(task), [done](const std::exception_ptr& escaped) { done->set_value(escaped); });
  if (const auto escaped = outcome.get()) std::rethrow_exception(escaped);
}

std::string describe(const deliver::SinkOptions& sink) {
  const auto destination = sink.destination ? sink.destination->describe() : "messages wait for workers to claim them";
  return fmt::format("sink {}: topics {}; {}", sink.policy.name, fmt::join(sink.policy.topics, ", "), destination);
}

void Settings::apply_at_start() {
  configure_listeners(config_);
  configure_publishers(config_);
}

std::vector<std::string> Settings::reload() {
  Reloaded next;
  try {
    next = reload_config(config_);
    apply(next.config);
  } catch (const std::runtime_error& error) {
    log::error("not reloaded, so the old settings stay in force: {}", error.what());
    if (dynamic_cast<const Refusal*>(&error)) throw;
    throw Refusal(Code::invalid_request, error.what());
  }
  log_changed_sinks(next.config);
  config_ = std::move(next.config);
  log::info("reloaded the configuration");
  if (!next.needs_restart.empty())
    log::warning("these changes take effect only after a restart: {}", fmt::join(next.needs_restart, ", "));
  log::set_level(config_.log_level);
  return next.needs_restart;
}

// Pull workers must have let go of a sink before the store changes its type, and the store must know of a sink before
// a publisher claims for it.
void Settings::apply(const Config& config) {
  ShardParts& first = shards_.front();
  configure_listeners(config);
  try {
    run_and_wait(first.executor(), first.configure_store(config.store));
  } catch (const Refusal&) {
    // The store may have taken the options before its commit failed.
    configure_listeners(config_);
    run_and_wait(first.executor(), first.configure_store(config_.store));
    throw;
  }
  configure_publishers(config);
}

void Settings::configure_listeners(const Config& config) {
  admin::Options admin{config.admin_token.empty() ? data_dir_.admin_token() : config.admin_token, config.store.sinks};
  for (const auto& sink : config.sinks) admin.worker_tokens[sink.policy.name] = sink.worker_tokens;
  for (ShardParts& shard : shards_) run_and_wait(shard.executor(), shard.configure_listeners(config, admin));
  publish_pins(config);
}

void Settings::configure_publishers(const Config& config) {
  std::vector<std::vector<deliver::SinkOptions>> shares(shards_.size());
  for (const auto& sink : config.sinks) {
    if (!sink.destination) continue;
    // From the last shard down, since the first also accepts.
    const auto next_in_turn = shards_.size() - 1 - shard_of_sink_.size() % shards_.size();
    shares[shard_of_sink_.try_emplace(sink.policy.name, next_in_turn).first->second].push_back(sink);
  }
  auto share = shares.begin();
  for (ShardParts& shard : shards_) run_and_wait(shard.executor(), shard.configure_publishers(std::move(*share++)));
}

// Not worth failing over: a full disk must not keep the agent from draining.
void Settings::publish_pins(const Config& config) const {
  try {
    for (const auto& [file, tls] :
         {std::pair{DataDir::ingest_pin_file, config.tls}, {DataDir::admin_pin_file, config.admin_tls}}) {
      if (!tls) data_dir_.remove(file);
      if (tls && data_dir_.read(file) != tls->pin()) data_dir_.write(file, tls->pin());
    }
  } catch (const std::system_error& error) {
    log::warning("commands will not recognise this agent's certificate: {}", error.what());
  }
}

void Settings::log_changed_sinks(const Config& next) const {
  const auto find = [](const Config& config, const deliver::SinkOptions& sink) {
    return std::ranges::find(config.sinks, sink.policy.name, [](const auto& each) { return each.policy.name; });
  };
  for (const auto& sink : next.sinks) {
    const auto old = find(config_, sink);
    if (old == config_.sinks.end() || old->digest != sink.digest) log::info("{}", describe(sink));
  }
  for (const auto& sink : config_.sinks) {
    if (find(next, sink) == next.sinks.end())
      log::info("sink {}: removed; any backlog stays, and shows as orphaned", sink.policy.name);
  }
}

}  // namespace outbox::app
