#pragma once

#include <array>
#include <cstdint>

#include "core/refusal.hpp"
#include "metrics/histogram.hpp"

// Plain counters, each set owned by one thread.
namespace outbox {

struct IngestProbe {
  IngestProbe& operator+=(const IngestProbe& other) {
    requests += other.requests;
    messages += other.messages;
    duplicates += other.duplicates;
    bytes += other.bytes;
    for (std::size_t i = 0; i < refusals.size(); ++i) refusals[i] += other.refusals[i];
    return *this;
  }

  std::uint64_t requests = 0;
  std::uint64_t messages = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t bytes = 0;
  std::array<std::uint64_t, codes.size()> refusals{};
};

struct CommitProbe {
  Histogram seconds{commit_seconds_bounds};
  Histogram messages{commit_messages_bounds};
  std::uint64_t failures = 0;
};

}  // namespace outbox
