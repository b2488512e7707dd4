#pragma once

#include <map>
#include <set>
#include <string>

#include "core/log.hpp"
#include "store/capacity/forecast.hpp"
#include "store/log/segment.hpp"

namespace outbox::store {

// How far a search of the backlog has come.
struct Bookmark {
  SegmentId segment = 0;
  Instant next_look;
};

// What the policies for a filling store remember between their steps. None of it needs to outlive the process.
struct Pressure {
  bool is_evicting = false;         // from `cleanup.start` until `cleanup.target`
  std::uint64_t refused_bytes = 0;  // of the last request that found no room, unless one has since
  Instant refused_at;
  std::uint64_t early_evictions = 0;
  std::set<SegmentId> withdrawn_from;  // their room can be had without touching history
  Bookmark dropping;
  std::map<std::string, Bookmark> downsampling;  // by topic
  Forecast forecast;
  log::Summary refusal_log, eviction_log, downsample_log;
};

}  // namespace outbox::store
