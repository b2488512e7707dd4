#pragma once

#include <string>
#include <string_view>

#include "core/clock.hpp"

namespace outbox {

enum class Outcome {
  delivered,
  unavailable,  // the sink backs off, and no message uses up an attempt
  failed,       // the messages back off
  rejected,     // the guilty messages become dead letters
  released,     // handed back without an attempt
};

// How one attempt ended. A sink type decides this and nothing more.
struct Verdict {
  bool operator==(const Verdict&) const = default;

  // The text kept with the messages and in the sink's health.
  std::string account() const { return reply.empty() ? error : error.empty() ? reply : error + ": " + reply; }

  Outcome outcome = Outcome::delivered;
  std::string error;  // in our own words, and so fit for the log
  std::string reply;  // in the receiver's, which may quote a payload
  Duration retry_after{};
  bool sink_wide = false;  // no choice of messages would have fared better, as when there is no connection
  bool timed_out = false;
  bool unsent = false;     // rejected before sending, which says nothing of the sink's health
  std::string dead_class;  // replaces "rejected"
};

namespace dead_class {
inline constexpr std::string_view rejected = "rejected";
inline constexpr std::string_view exhausted = "exhausted";
inline constexpr std::string_view expired = "expired";
inline constexpr std::string_view corrupt = "corrupt";
}  // namespace dead_class

}  // namespace outbox
