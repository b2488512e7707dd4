#include "store/queue/chains.hpp"

namespace outbox::store {
namespace {

constexpr std::size_t known_keys_max = 65'536;

// Whether any of `others` lies between two of `members`.
bool straddles(const Mask& members, const Mask& others) {
  return members.first(others.first(members.first())) != Mask::none;
}

}  // namespace

void Chains::release(Key key, Instant now) {
  const auto hold = holds_.find(key);
  if (--hold->second.messages > 0) return;
  holds_.erase(hold);
  if (exists(key)) mend(key, now);
}

bool Chains::exists(Key key) {
  if (work_.counters.chain_rows == 0) return false;
  if (const auto known = known_to_exist_.find(key); known != known_to_exist_.end()) return known->second;
  if (known_to_exist_.size() == known_keys_max) known_to_exist_.clear();
  return known_to_exist_[key] = work_.chain_tail(key).has_value();
}

void Chains::file(Work row, Instant now) {
  if (row.mask.empty()) return;
  const Key key = row.progress.key;
  const bool dead = row.progress.stage == Stage::dead;
  if (!dead) row.progress.stage = key == 0 ? stage_when_free(row.progress, now) : Stage::waiting;
  if (key == 0) return work_.insert(row);

  known_to_exist_.erase(key);
  const auto tail = work_.chain_tail(key);
  const bool goes_last = !tail || tail->segment < row.segment ||
                         (tail->segment == row.segment && tail->mask.first(row.mask.first()) == Mask::none);
  if (!dead && tail && goes_last) return work_.insert_after(tail, std::move(row));
  if (goes_last) {
    work_.insert(row);
  } else {
    weave_in(row);
  }
  mend(key, now);
}

// Ordinary rows may interleave a key's messages, and they join its chain in any order.
void Chains::weave_in(const Work& row) {
  Mask others;
  for (Work& other : work_.chain_in(row.progress.key, row.segment).take()) {
    others = others | other.mask;
    if (other.progress.stage == Stage::leased || !straddles(other.mask, row.mask)) continue;
    work_.erase(other);
    if (other.progress.stage != Stage::dead) other.progress.stage = Stage::waiting;
    insert_around(other, row.mask);
  }
  insert_around(row, others);
}

// As several rows, if any of `others` lies between its messages.
void Chains::insert_around(const Work& row, const Mask& others) {
  if (!straddles(row.mask, others)) return work_.insert(row);
  const auto segment = log_.read(row.segment);
  for (auto at = row.mask.first(); at != Mask::none;) {
    Work run(row.progress);
    for (const auto end = others.first(at); at < end; at = row.mask.first(at + 1)) run.add(segment->facts(at));
    work_.insert(run);
  }
}

void Chains::mend(Key key, Instant now) {
  const auto front = work_.chain(key).take(2);
  if (front.empty()) known_to_exist_.erase(key);
  if (!front.empty() && front[0].progress.stage == Stage::waiting && !holds_.contains(key)) {
    work_.set_stage(front[0], stage_when_free(front[0].progress, now));
  }
  if (front.size() == 2 && (front[1].progress.stage == Stage::ready || front[1].progress.stage == Stage::retrying)) {
    work_.set_stage(front[1], Stage::waiting);
  }
}

}  // namespace outbox::store
