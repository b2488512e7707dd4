#include "store/queue/leases.hpp"

#include <map>

namespace outbox::store {

Lease* Leases::find(std::uint64_t token) {
  const auto lease = leases_.find(token);
  return lease == leases_.end() ? nullptr : &lease->second;
}

Instant Leases::oldest_start() const {
  Instant oldest = never;
  for (const auto& lease : leases_) oldest = std::min(oldest, lease.second.started);
  return oldest;
}

bool Leases::are_all_retries() const {
  const auto is_retry = [](const LeasedRow& leased) { return leased.row.progress.tried_at != Instant{}; };
  return std::ranges::all_of(leases_,
                             [&](const auto& lease) { return std::ranges::all_of(lease.second.rows, is_retry); });
}

void Leases::grant(LeasedRow leased, Instant now) {
  work_.insert(leased.row);
  restore(std::move(leased), now);
}

void Leases::restore(LeasedRow leased, Instant now) {
  next_expiry_ = std::min(next_expiry_, leased.row.progress.due);
  leases_.try_emplace(leased.row.progress.token, Lease{now}).first->second.rows.push_back(std::move(leased));
}

std::vector<LeasedRow> Leases::take(Lease& lease, std::span<const MessageId> ids, std::vector<MessageId>& stale) {
  using NonceAndSegment = std::pair<std::uint64_t, SegmentId>;
  std::map<NonceAndSegment, Mask> wanted;
  auto last = wanted.end();
  for (const MessageId& id : ids) {
    const NonceAndSegment where{id.nonce, segment_of(id.position)};
    if (last == wanted.end() || last->first != where) last = wanted.try_emplace(where).first;
    last->second.add(index_of(id.position));
  }

  std::vector<LeasedRow> taken;
  for (LeasedRow& leased : lease.rows) {
    const auto match = wanted.find({leased.nonce, leased.row.segment});
    if (match == wanted.end()) continue;
    const Mask hits = leased.row.mask & match->second;
    if (hits.empty()) continue;
    match->second = match->second - hits;
    work_.erase(leased.row);

    LeasedRow other(leased.row.progress, leased.nonce);
    other.others_passed = leased.others_passed;
    if (hits.size() == leased.messages.size()) {
      taken.push_back(std::exchange(leased, std::move(other)));
      continue;
    }
    LeasedRow& part = taken.emplace_back(other);
    for (const Facts& message : leased.messages) (hits.has(index_of(message.position)) ? part : other).add(message);
    leased = std::move(other);
    work_.insert(leased.row);
  }
  std::erase_if(lease.rows, [](const LeasedRow& leased) { return leased.messages.empty(); });

  for (const auto& left : wanted) {
    const NonceAndSegment& where = left.first;
    left.second.for_each([&](std::size_t index) { stale.push_back({where.first, position_in(where.second, index)}); });
  }
  return taken;
}

void Leases::close_if_empty(std::uint64_t token) {
  if (leases_.at(token).rows.empty()) leases_.erase(token);
  if (leases_.empty()) next_expiry_ = never;
}

std::vector<Leases::Due> Leases::select(const auto& is_wanted) const {
  std::vector<Due> selected;
  for (const auto& [token, lease] : leases_) {
    Due due{token};
    for (const LeasedRow& leased : lease.rows) {
      if (is_wanted(leased.row.progress.due)) leased.append_ids_to(due.ids);
    }
    if (!due.ids.empty()) selected.push_back(std::move(due));
  }
  return selected;
}

std::vector<Leases::Due> Leases::expired(Instant now) {
  next_expiry_ = never;
  return select([&](Instant due) {
    if (due > now) next_expiry_ = std::min(next_expiry_, due);
    return due <= now;
  });
}

std::vector<Leases::Due> Leases::open_ended() const {
  return select([](Instant due) { return due == never; });
}

}  // namespace outbox::store
