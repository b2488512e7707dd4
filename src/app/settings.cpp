#include "app/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "http/server/tls.hpp"

namespace outbox::app {
namespace {

const deliver::SinkOptions* find_sink(const Config& config, const std::string& name) {
  const auto sink = std::ranges::find(config.sinks, name, [](const auto& each) { return each.policy.name; });
  return sink == config.sinks.end() ? nullptr : &*sink;
}

bool is_changed(const deliver::SinkOptions& sink, const Config& running) {
  const auto* old = find_sink(running, sink.policy.name);
  return !old || old->digest != sink.digest;
}

// With no publisher for a changed sink, and no workers for one that is only now of type pull.
Config without_new_claimants(Config next, const Config& running) {
  std::erase_if(next.sinks, [&](const auto& sink) { return sink.destination && is_changed(sink, running); });
  for (SinkPolicy& policy : next.store.sinks) {
    const auto* old = find_sink(running, policy.name);
    if (!old || !old->policy.is_pull()) policy.lease = {};
  }
  return next;
}

}  // namespace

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

// Whoever served a changed sink lets go of it before the store takes its new policy, and whoever serves it next
// claims only after that.
void Settings::apply(const Config& config) {
  ShardParts& first = shards_.front();
  const Config interim = without_new_claimants(config, config_);
  configure_listeners(interim);
  configure_publishers(interim);
  try {
    run_and_wait(first.executor(), first.configure_store(config.store));
  } catch (const Refusal&) {
    configure_listeners(config_);
    configure_publishers(config_);
    // The store may have taken the options before its commit failed.
    run_and_wait(first.executor(), first.configure_store(config_.store));
    throw;
  }
  configure_listeners(config);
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
  for (const auto& sink : next.sinks) {
    if (is_changed(sink, config_)) log::info("{}", describe(sink));
  }
  for (const auto& sink : config_.sinks) {
    if (!find_sink(next, sink.policy.name))
      log::info("sink {}: removed; any backlog stays, and shows as orphaned", sink.policy.name);
  }
}

}  // namespace outbox::app
