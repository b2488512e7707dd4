#pragma once

#include "core/messages.hpp"
#include "store/log/mask.hpp"
#include "store/sql/database.hpp"

namespace outbox::store {

// Which messages a sink is owed: those that it has either been delivered or has work rows for.
//
// A message's envelope names its sinks for good. The `rerouted` table marks the exceptions: messages that were
// deleted, dropped or moved away from a sink that is named, or moved to one that is not.
class Routing {
 public:
  explicit Routing(Database& database) : database_(database) {}

  Mask owed(const Segment& segment, SinkId sink);
  void set_owed(const Segment& segment, SinkId sink, const Mask& owed);
  // Call when the segment's other messages have been removed.
  void keep_only(SegmentId segment, const Mask& survivors);

 private:
  void write(SegmentId segment, SinkId sink, const Mask& exceptions);

  Database& database_;
};

}  // namespace outbox::store
