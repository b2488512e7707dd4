#pragma once

#include <list>

#include "app/data_dir.hpp"
#include "app/shard_parts.hpp"

namespace outbox::app {

// The configuration in force, and the handing of it to the shards and the store. It blocks, so it is used by one
// thread at a time, and never by a shard.
class Settings {
 public:
  // The store is taken to have been opened with `config`.
  Settings(Config config, std::list<ShardParts>& shards)
      : config_(std::move(config)), data_dir_(config_.data_dir), shards_(shards) {}

  void apply_at_start();
  // Logs the outcome, and returns the changed keys that need a restart. After a Refusal the old settings hold.
  std::vector<std::string> reload();

 private:
  void apply(const Config& config);
  void configure_listeners(const Config& config);
  void configure_publishers(const Config& config);
  void publish_pins(const Config& config) const;
  void log_changed_sinks(const Config& next) const;

  Config config_;
  DataDir data_dir_;
  std::list<ShardParts>& shards_;
  std::map<std::string, std::size_t> shard_of_sink_;  // for good, so that one shard sees all of a sink's changes
};

// One line without secrets.
std::string describe(const deliver::SinkOptions& sink);

}  // namespace outbox::app
