#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "store/log/message_log.hpp"
#include "store/queue/work_table.hpp"

namespace outbox::store {

// Sorts messages of one segment into a row for each key.
class RowsByKey {
 public:
  explicit RowsByKey(Progress progress) : progress_(std::move(progress)) {}

  // Key 0 is for the messages that stay out of chains.
  void add(const Facts& message, Key key) {
    const auto [entry, is_new] = row_of_.try_emplace(key, rows.size());
    if (is_new) rows.emplace_back(progress_).progress.key = key;
    rows[entry->second].add(message);
  }

  std::vector<Work> rows;

 private:
  Progress progress_;
  boost::unordered_flat_map<Key, std::size_t> row_of_;
};

// Keeps one sink's ordering keys in order.
//
// A healthy key costs no rows: its messages lie among the others, claims take them oldest first, and the key is
// held, in memory, while any of them is leased. A key that is in trouble or in the way gets a chain: rows of its own,
// which come before any of its other messages. Only a chain's first row can be ready, and only if the key is not held.
// A chain's rows do not interleave, so their order is that of their messages.
class Chains {
 public:
  Chains(WorkTable& work, MessageLog& log) : work_(work), log_(log) {}

  // When the oldest lease that holds the key began.
  std::optional<Instant> held_since(Key key) const {
    const auto hold = holds_.find(key);
    return hold == holds_.end() ? std::nullopt : std::optional(hold->second.since);
  }
  void hold(Key key, Instant now) { ++holds_.try_emplace(key, Hold{now}).first->second.messages; }
  void release(Key key, Instant now);

  bool exists(Key key);
  // Puts the row in its key's chain, or among the ordinary rows if it has no key. Its stage follows from that and
  // from `due`, unless it is dead.
  void file(Work row, Instant now);
  // Call after taking a row out of the chain.
  void mend(Key key, Instant now);

  // Whether a row has no backoff left to serve.
  bool is_due(const Progress& progress, Instant now) const {
    return progress.due <= now || progress.tried_at < hurried_at;
  }
  Instant hurried_at;  // when all backoffs were last ended

 private:
  void weave_in(const Work& row);
  void insert_around(const Work& row, const Mask& others);
  Stage stage_when_free(const Progress& progress, Instant now) const {
    return is_due(progress, now) ? Stage::ready : Stage::retrying;
  }

  struct Hold {
    Instant since;
    std::size_t messages = 0;
  };

  WorkTable& work_;
  MessageLog& log_;
  boost::unordered_flat_map<Key, Hold> holds_;
  // So that one chain does not cost every other key a query in every claim.
  boost::unordered_flat_map<Key, bool> known_to_exist_;
};

}  // namespace outbox::store
