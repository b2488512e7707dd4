// The first half of a salvage: every table but the log.
#include <fmt/ranges.h>

#include "core/text.hpp"
#include "store/recovery/salvage.hpp"

namespace outbox::store {

Salvage::Salvage(const Image& image, Database& target, Plan plan)
    : target_(target),
      plan_(std::move(plan)),
      trees_(image, target),
      lost_work_(trees_, target),
      found_sinks_(target, plan_.sinks),
      target_log_(target),
      routing_(target) {
  plan_.lacks_commits |= !image.stray_frames().empty();
  target_log_.load(no_segment);
  target_.run("DELETE FROM meta");
  bool is_work_whole = true;
  for (const auto& [name, tree] : trees_.all()) {
    if (name != tree.table || name == "part") continue;
    if (!copy_table(tree) && name == "work") is_work_whole = false;
  }
  if (!is_work_whole) lost_work_.find_missing_rows();
  log_.emplace(image, trees_, plan_.lacks_commits);
  restore_meta();
  // The file may have been restored, and the notes be about a later time.
  if (auto& runs = plan_.notes.runs; image.is_closed() && !runs.empty()) {
    runs.resize(segment_of(runs.front().begin) == segment_of(enrolled_) ? 1 : 0);
  }
  restore_sinks();
}

bool Salvage::copy_table(const Tree& tree) {
  const std::string& insert =
      statements_.emplace_back(fmt::format("REPLACE INTO {}({}) VALUES({})", tree.name, fmt::join(tree.columns, ", "),
                                           fmt::join(std::vector(tree.columns.size(), '?'), ", ")));
  return trees_.walk_rows(tree, [&](const StoredRow& row, bool is_intact) {
    if (!is_intact) return note_damaged_row(tree, row);
    target_.run(insert.c_str(), row.values);
    plan_.breathe();
  });
}

// Such rows are used only where a wrong value can do no harm.
void Salvage::note_damaged_row(const Tree& tree, const StoredRow& row) {
  if (tree.name == "work") {
    lost_work_.note_damaged_row(row);
  } else if (tree.name == "sink") {
    found_sinks_.note_damaged_row(row, tree);
  } else if (tree.name == "meta") {
    damaged_seed_ = row.integer(tree.column("hash_seed"));
  } else if (tree.name == "sequence" && row.integer(tree.column("last")) > 0) {
    target_.run("INSERT OR IGNORE INTO sequence VALUES(?, ?)", row.integer(tree.column("key")),
                row.integer(tree.column("last")));
  }
}

void Salvage::restore_meta() {
  if (std::uint64_t seed = 0;
      target_.query("SELECT hash_seed, clock, enrolled FROM meta").next(seed, now_, enrolled_)) {
    if (plan_.notes.hash_seed != seed) plan_.notes = {};
    return;
  }
  target_.run("INSERT INTO meta(hash_seed, clock, enrolled, stored_messages) VALUES(?, 0, 0, 0)",
              plan_.notes.hash_seed.value_or(damaged_seed_.value_or(random_number())));
  // Only the newest segment can have messages without work rows.
  enrolled_ = position_in(log_->last_listed().value_or(0));
  target_
      .query(
          "SELECT max(at) FROM (SELECT at FROM dedupe UNION ALL SELECT settled_at FROM history UNION ALL "
          "SELECT max(tried_at, requeued_at) FROM work UNION ALL SELECT last_pass_started FROM sink)")
      .next(now_);
}

void Salvage::restore_sinks() {
  know_sinks(plan_.notes.sinks.size());
  know_sinks(target_.number("SELECT max(id) + 1 FROM sink"));
  know_sinks(target_.number("SELECT max(sink) + 1 FROM work"));
  if (lost_work_.exists()) know_sinks(target_.number("SELECT max(sink) + 1 FROM rerouted"));
  for (SinkId id = 0; id < sinks_.size(); ++id) {
    SinkState& sink = sinks_[id];
    const bool has_counters =
        target_.query("SELECT pending + leased + retrying + dead FROM sink WHERE id = ?", id).next(sink.expected);
    if (!has_counters || !plan_.lacks_commits || lost_work_.exists()) continue;
    // Intact pages of different ages can hide rows without a trace, except in the counters.
    std::uint64_t in_rows = 0;
    for (const bool dead : {false, true}) {
      auto rows = sink.work.from(0, dead);
      while (const auto row = rows.next()) in_rows += row->mask.size();
    }
    if (in_rows != sink.expected) lost_work_.doubt_everything();
  }
  found_sinks_.restore(sinks_.size(), plan_.notes);
}

void Salvage::know_sinks(std::uint64_t count) {
  while (sinks_.size() < count) sinks_.emplace_back(target_, target_log_, sinks_.size());
}

void Salvage::finish() {
  found_sinks_.restore(sinks_.size(), plan_.notes);
  for (SinkId id = 0; id < sinks_.size(); ++id) {
    SinkState& sink = sinks_[id];
    // Any chain may have lost its first row.
    for (std::int64_t key = INT64_MIN;
         target_
             .query("SELECT key FROM work INDEXED BY work_by_key WHERE key != 0 AND sink = ? AND key > ? ORDER BY key",
                    id, key)
             .next(key);) {
      sink.chains.mend(key, now_);
      plan_.breathe();
    }
    const auto newly_dead = sink.work.counters.dead_total;
    sink.work.finish_audit();
    const SinkCounters& counted = sink.work.counters;
    target_.run(
        "UPDATE sink SET pending = ?, leased = ?, retrying = ?, dead = ?, backlog_bytes = ?, chain_rows = ?, "
        "blocked_keys = ?, dead_total = coalesce(dead_total, 0) + ? WHERE id = ?",
        counted.pending, counted.leased, counted.retrying, counted.dead, counted.backlog_bytes, counted.chain_rows,
        counted.blocked_keys, newly_dead, id);
  }
  // Every segment is now sealed, and the next is a new one.
  end_ = std::max(end_, segment_of(enrolled_) + 1);
  if (!plan_.notes.runs.empty()) end_ = std::max(end_, segment_of(plan_.notes.runs.back().end) + 1);
  target_.run("UPDATE meta SET clock = ?, enrolled = ?, stored_messages = ?", now_, position_in(end_), stored_);
}

}  // namespace outbox::store
