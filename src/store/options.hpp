#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "core/json/view.hpp"
#include "core/messages.hpp"
#include "core/policy/sink_policy.hpp"

namespace outbox::store {

struct DedupeOptions {
  Duration window = 24h;
  std::uint64_t max_keys = 5'000'000;
};

// Fractions here and below are of the store's capacity.
struct CleanupOptions {
  double start = 0.8;
  double target = 0.7;
  bool evict_early = true;  // whether delivered history may go before `keep_delivered`
};

struct Tier {
  double above = 1;
  Priority max_priority = 0;
};

struct DownsampleRule {
  std::string topic;
  double above = 0.85;
  Duration older_than = 1h;
  Duration every = 1min;
  std::optional<json::Pointer> time;  // else the time received
  std::vector<json::Pointer> by, fields;
};

struct Options {
  std::filesystem::path file;
  std::size_t max_size = 4 * GiB;
  std::size_t min_free = 256 * MiB;
  Duration keep_delivered = 24h;
  Duration keep_dead{};  // 0 is for ever
  CleanupOptions cleanup;
  std::vector<Tier> tiers{{0.95, 20}};
  std::vector<std::string> droppable_topics;
  std::vector<DownsampleRule> downsample;
  DedupeOptions dedupe;
  std::vector<SinkPolicy> sinks;
};

inline constexpr std::size_t max_size_min = 1 * MiB;

}  // namespace outbox::store
