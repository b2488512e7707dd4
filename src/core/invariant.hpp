#pragma once

#include <cstdio>
#include <cstdlib>
#include <source_location>

namespace outbox {

// Stops on a bug, in release builds too: what is on disk is safer than what a confused process would write next.
inline void invariant(bool holds, const char* what, std::source_location where = std::source_location::current()) {
  if (holds) [[likely]]
    return;
  std::fprintf(stderr, "outboxd: bug at %s:%u: expected that %s\n", where.file_name(), where.line(), what);
  std::abort();
}

}  // namespace outbox
