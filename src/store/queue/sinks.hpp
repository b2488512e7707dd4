#pragma once

#include <deque>

#include "store/queue/sink.hpp"

namespace outbox::store {

// The `sink` table: every sink that is configured or ever was.
class Sinks {
 public:
  Sinks(Database& database, std::vector<SinkPolicy> configured)
      : database_(database), configured_(std::move(configured)) {}

  // Forgets what is in memory and reads each sink with its leases.
  void load(MessageLog& log, Instant now);
  // Returns whether any had changed.
  bool save();

  auto begin() { return sinks_.begin(); }
  auto end() { return sinks_.end(); }
  Sink& operator[](SinkId id) { return sinks_.at(id); }
  // Refuses a name that it does not know.
  Sink& named(std::string_view name);

  // The sinks that take `topic`.
  const std::vector<SinkId>& route(const std::string& topic);

 private:
  Sink* find(std::string_view name);

  Database& database_;
  std::vector<SinkPolicy> configured_;
  std::deque<Sink> sinks_;  // by id
  std::unordered_map<std::string, std::vector<SinkId>> routes_;
};

}  // namespace outbox::store
