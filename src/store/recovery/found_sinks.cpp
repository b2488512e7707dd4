#include "store/recovery/found_sinks.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace outbox::store {

void FoundSinks::note_damaged_row(const StoredRow& row, const Tree& tree) {
  if (const auto name = row.bytes(tree.column("name")); is_name(name)) {
    damaged_[row.integer(tree.column("id"))] = {std::string(name), row.integer(tree.column("paused")) == 1};
  }
}

void FoundSinks::add(SinkId id, std::string_view name, bool paused) {
  if (has_row(id) || is_taken(name)) return;
  target_.run("INSERT INTO sink(id, name, paused) VALUES(?, ?, ?)", id, name, paused);
}

void FoundSinks::restore(SinkId count, const Notes& notes) {
  for (SinkId id = 0; id < count; ++id) {
    const auto damaged = damaged_.find(id);
    const auto* seen = damaged == damaged_.end() ? nullptr : &damaged->second;
    if (id < notes.sinks.size()) {
      // The notes are from the last start or stop, and a pause may be newer.
      add(id, notes.sinks[id].name, seen ? seen->paused : notes.sinks[id].paused);
    } else if (seen && std::ranges::count(configured_, seen->name, &SinkPolicy::name) != 0) {
      add(id, seen->name, seen->paused);
    }
  }
  // The only sink that there ever was is the only one that there is.
  if (count == 1 && configured_.size() == 1) add(0, configured_.front().name, false);
  for (SinkId id = 0; id < count; ++id) {
    if (const auto damaged = damaged_.find(id); damaged != damaged_.end()) {
      add(id, damaged->second.name, damaged->second.paused);
    }
    for (auto number = id; !has_row(id); ++number) add(id, fmt::format("recovered-{}", number), false);
  }
}

}  // namespace outbox::store
