#include "store/queue/chains.hpp"

namespace outbox::store {
namespace {

constexpr std::size_t known_keys_max = 65'536;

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
  if (!dead && tail && tail->position() < row.position()) return work_.insert_after(tail, std::move(row));
  work_.insert(row);
  mend(key, now);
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
