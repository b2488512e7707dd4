#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/clock.hpp"
#include "core/units.hpp"

namespace outbox {

struct RetryPolicy {
  Duration initial = 1s;
  Duration max = 5min;
  std::uint32_t max_attempts = 0;  // 0 is no limit
  Duration max_age{};              // likewise
};

struct BreakerPolicy {
  bool enabled = true;
  std::uint32_t failures = 5;
  Duration cooldown = 5s;
};

struct BatchPolicy {
  std::size_t max_messages = 1000;
  std::size_t max_size = 1 * MiB;
  Duration linger{};
};

// Per second; 0 is no limit.
struct RateLimit {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

// An amount of messages, and of their payloads.
struct Load {
  void add(std::size_t size) {
    ++messages;
    bytes += size;
  }
  void remove(std::size_t size) {
    --messages;
    bytes -= size;
  }

  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

struct BacklogLimit {
  bool is_exceeded_by(Load load) const { return load.messages > messages || load.bytes > size; }
  bool refuses() const { return !drops_oldest && (messages != SIZE_MAX || size != SIZE_MAX); }

  std::size_t messages = SIZE_MAX;
  std::size_t size = SIZE_MAX;
  bool drops_oldest = false;
};

// The settings that every type of sink has.
struct SinkPolicy {
  std::string name;
  std::vector<std::string> topics{"*"};  // globs
  std::size_t concurrency = 16;
  Duration timeout = 30s;
  BatchPolicy batch;
  RetryPolicy retry;
  BreakerPolicy breaker;
  RateLimit rate_limit;
  BacklogLimit max_backlog;
  bool dead_blocks_key = true;

  // Set for sinks whose workers are outside this process, and so may vanish.
  Duration lease{};
  std::size_t max_leased = 0;
  bool is_pull() const { return lease > Duration::zero(); }
};

}  // namespace outbox
