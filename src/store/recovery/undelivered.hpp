#pragma once

#include <filesystem>
#include <functional>

#include "store/log/segment.hpp"

namespace outbox::store {

struct Undelivered {
  const Segment& segment;
  std::size_t index;
  std::vector<std::string_view> waiting_for, dead_for;  // sinks
};

// Reads the files of a stopped agent, damaged or not, without changing them, and visits its undelivered messages in
// the order accepted. Returns how many more there are that cannot be read.
std::uint64_t for_each_undelivered(const std::filesystem::path& file,
                                   const std::function<void(const Undelivered&)>& visit);

}  // namespace outbox::store
