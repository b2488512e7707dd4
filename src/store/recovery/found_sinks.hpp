#pragma once

#include "store/recovery/notes.hpp"
#include "store/recovery/trees.hpp"

namespace outbox::store {

// Gives the `sink` table back the rows that it lost. A backlog belongs to a name, and must never reach another's
// receiver, so a sink whose name cannot be told becomes an orphan that an operator can move.
class FoundSinks {
 public:
  FoundSinks(Database& target, const std::vector<SinkPolicy>& configured) : target_(target), configured_(configured) {}

  void note_damaged_row(const StoredRow& row, const Tree& tree);
  // Makes sure of a row for each id below `count`.
  void restore(SinkId count, const Notes& notes);

 private:
  bool has_row(SinkId id) { return target_.number("SELECT 1 FROM sink WHERE id = ?", id) != 0; }
  bool is_taken(std::string_view name) { return target_.number("SELECT 1 FROM sink WHERE name = ?", name) != 0; }
  void add(SinkId id, std::string_view name, bool paused);

  Database& target_;
  const std::vector<SinkPolicy>& configured_;
  std::map<std::int64_t, Notes::NamedSink> damaged_;
};

}  // namespace outbox::store
