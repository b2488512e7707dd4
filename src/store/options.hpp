#pragma once

#include <filesystem>
#include <vector>

#include "core/policy/sink_policy.hpp"

namespace outbox::store {

struct DedupeOptions {
  Duration window = 24h;
  std::uint64_t max_keys = 5'000'000;
};

struct Options {
  std::filesystem::path file;
  Duration keep_delivered = 24h;
  DedupeOptions dedupe;
  std::vector<SinkPolicy> sinks;
};

}  // namespace outbox::store
