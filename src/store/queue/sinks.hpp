#pragma once

#include <deque>

#include "store/queue/sink.hpp"

namespace outbox::store {

// The `sink` table: every sink that is configured or ever was.
class Sinks {
 public:
  Sinks(Database& database, MessageLog& log, const std::vector<SinkPolicy>& configured)
      : database_(database), log_(log), configured_(configured) {}

  // Forgets what is in memory and reads each sink with its leases.
  void load(Instant now);
  // Call after that, and when the list of configured sinks has changed.
  void configure();
  // Returns whether any had changed.
  bool save();

  auto begin() { return sinks_.begin(); }
  auto end() { return sinks_.end(); }
  auto begin() const { return sinks_.begin(); }
  auto end() const { return sinks_.end(); }
  Sink& operator[](SinkId id) { return sinks_.at(id); }
  // Refuses a name that it does not know.
  Sink& named(std::string_view name);

  // The sinks that take `topic`.
  const std::vector<SinkId>& route(const std::string& topic);

 private:
  Sink* find(std::string_view name);
  Sink& add() { return sinks_.emplace_back(database_, log_, static_cast<SinkId>(sinks_.size())); }

  Database& database_;
  MessageLog& log_;
  const std::vector<SinkPolicy>& configured_;
  std::deque<Sink> sinks_;  // by id
  std::unordered_map<std::string, std::vector<SinkId>> routes_;
};

}  // namespace outbox::store
