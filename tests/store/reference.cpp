#include "reference.hpp"

#include <algorithm>
#include <deque>

namespace outbox::store {
namespace {

void check_content(const Accepted& message, const Messages& messages, std::size_t i) {
  require(messages.payload(i) == message.payload, "a payload never changes");
  require(messages.ordering_key(i) == message.ordering_key, "a key never changes");
  require(messages.envelope(i).topic == message.envelope.topic, "a topic never changes");
}

}  // namespace

Reference::Entry& Reference::entry(const MessageId& id) {
  const auto found = entries.find(id.position);
  require(found != entries.end() && found->second.message->id == id, "no id is invented");
  return found->second;
}

std::vector<MessageId> Reference::ids(Fate fate) const {
  std::vector<MessageId> found;
  for (const auto& [position, each] : entries) {
    if (each.fate == fate) found.push_back(each.message->id);
  }
  return found;
}

bool Reference::holds(std::uint64_t token, const MessageId& id) const {
  const auto found = entries.find(id.position);
  return found != entries.end() && found->second.message->id == id && found->second.fate == Fate::leased &&
         found->second.token == token;
}

bool Reference::is_exhausted(const Entry& entry) const {
  const auto own = entry.message->envelope.max_attempts;
  const auto limit = own != 0 ? own : policy_.retry.max_attempts;
  return limit != 0 && entry.setbacks >= limit;
}

bool Reference::is_too_old(const Entry& entry, Instant now) const {
  const auto own = entry.message->envelope.max_age;
  const auto limit = own != Duration::zero() ? own : policy_.retry.max_age;
  return limit != Duration::zero() && now - entry.born >= limit;
}

void Reference::expire_leases(Instant now) {
  if (!policy_.is_pull()) return;
  for (auto& [position, each] : entries) {
    if (each.fate != Fate::leased || each.lease_end > now) continue;
    each.fate = Fate::waiting;
    ++each.setbacks;
  }
}

void Reference::release_own_leases() {
  if (policy_.is_pull()) return;
  for (const MessageId& id : ids(Fate::leased)) entry(id).fate = Fate::waiting;
}

void Reference::check_order(const Batch& batch, const Claim& limits) {
  std::map<int, std::deque<Position>> lines;
  std::set<int> leased_keys, batch_keys;
  for (const auto& [position, each] : entries) {
    const int key = each.message->key;
    if (key == 0 || each.fate == Fate::gone || (each.fate == Fate::dead && !policy_.dead_blocks_key)) continue;
    if (each.fate == Fate::leased) leased_keys.insert(key);
    if (!each.out_of_order) lines[key].push_back(position);
  }
  for (const Ticket& ticket : batch.tickets) {
    const Entry& claimed = entry(ticket.id);
    const int key = claimed.message->key;
    if (key == 0) continue;
    require(!leased_keys.contains(key), "a key is in one lease at a time");
    require(batch_keys.insert(key).second || limits.several_per_key, "a worker gets one message of a key");
    if (claimed.out_of_order) continue;
    require(!lines[key].empty() && lines[key].front() == ticket.id.position, "a key keeps its order");
    lines[key].pop_front();
  }
}

void Reference::check_claim(const Batch& batch, const Claim& limits, Instant now) {
  if (batch.tickets.empty()) return;
  require(!paused, "a paused sink gets nothing");
  require(tokens_.insert(batch.lease_token).second, "tokens never repeat");
  require(batch.tickets.size() <= limits.max_messages, "a claim keeps to its count");
  check_order(batch, limits);
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < batch.tickets.size(); ++i) {
    Entry& claimed = entry(batch.tickets[i].id);
    require(claimed.fate == Fate::waiting, "only waiting messages are claimed");
    require(!is_too_old(claimed, now), "a message past its max_age is not sent");
    require(batch.tickets[i].attempt <= claimed.setbacks + 1, "only setbacks use up attempts");
    check_content(*claimed.message, batch.messages, i);
    bytes += claimed.message->payload.size();
    claimed.fate = Fate::leased;
    claimed.token = batch.lease_token;
    claimed.lease_end = now + policy_.lease;
  }
  require(batch.tickets.size() == 1 || bytes <= limits.max_bytes, "a claim keeps to its size");
  require(!policy_.is_pull() || ids(Fate::leased).size() <= policy_.max_leased, "max_leased holds");
}

void Reference::check_settlement(const Report& report, const Settlement& settlement) {
  const Outcome outcome = report.verdict.outcome;
  for (const MessageId& id : settlement.stale) require(!holds(report.lease_token, id), "a held message is not stale");
  const auto held = report.ids.size() - settlement.stale.size();
  require(settlement.delivered.size() + settlement.retrying.size() + settlement.dead.size() == held,
          "a settlement accounts for every id");
  const bool alone = !report.as_one || held == 1;
  const auto move = [&](const MessageId& id, Fate fate) -> Entry& {
    require(holds(report.lease_token, id), "a stale token changes nothing");
    Entry& settled = entry(id);
    settled.fate = fate;
    settled.setbacks += outcome == Outcome::failed || (outcome == Outcome::unavailable && !report.verdict.sink_wide);
    return settled;
  };
  require(settlement.delivered.size() == (outcome == Outcome::delivered ? held : 0), "delivered means delivered");
  for (const MessageId& id : settlement.delivered) move(id, Fate::gone);
  delivered_ += settlement.delivered.size();
  for (const MessageId& id : settlement.retrying) {
    move(id, Fate::waiting);
    require(outcome != Outcome::rejected || !alone, "a message rejected alone dies");
  }
  for (const MessageId& id : settlement.dead) {
    const Entry& dead = move(id, Fate::dead);
    require(alone && (outcome == Outcome::rejected || is_exhausted(dead)), "a message dies only of its own fault");
  }
}

void Reference::check_renewal(const Report& report, const Renewal& renewal, Instant now) {
  require(renewal.extended.size() + renewal.stale.size() == report.ids.size(), "a renewal accounts for every id");
  for (const MessageId& id : renewal.stale) require(!holds(report.lease_token, id), "a held message is not stale");
  for (const MessageId& id : renewal.extended) {
    require(holds(report.lease_token, id), "a stale token extends nothing");
    entry(id).lease_end = now + policy_.lease;
  }
}

void Reference::check_change(const std::vector<MessageId>& ids, const Change& change, bool requeued, Instant now) {
  std::size_t changed = 0;
  for (const MessageId& id : ids) {
    Entry& named = entry(id);
    if (named.fate != Fate::dead) continue;
    ++changed;
    named = {named.message, now, requeued ? Fate::waiting : Fate::gone};
    named.out_of_order = !policy_.dead_blocks_key;
  }
  require(change.changed == changed && change.missing.size() == ids.size() - changed, "only dead letters are changed");
}

void Reference::check_dead(const std::vector<MessageView>& listed, Instant now) {
  std::vector<MessageId> listed_ids;
  for (const MessageView& view : listed) {
    Entry& dead = entry(listed_ids.emplace_back(view.id));
    check_content(*dead.message, view.content, 0);
    if (dead.fate == Fate::dead) continue;
    const auto& why = view.standings.front().dead_class;
    require(dead.fate == Fate::waiting, "only a waiting message dies unasked");
    require(why == dead_class::expired ? is_too_old(dead, now) : why == dead_class::exhausted && is_exhausted(dead),
            "a message dies only at its limit");
    dead.fate = Fate::dead;
  }
  require(listed_ids == ids(Fate::dead), "the dead letters are listed, oldest first");
}

void Reference::check_backlog(const std::vector<MessageView>& listed) const {
  auto view = listed.begin();
  for (const auto& [position, each] : entries) {
    if (each.fate != Fate::waiting && each.fate != Fate::leased) continue;
    require(view != listed.end() && view->id == each.message->id, "the backlog is listed, oldest first");
    check_content(*each.message, view->content, 0);
    require((view->standings.front().state == State::leased) == (each.fate == Fate::leased), "leases are listed");
    ++view;
  }
  require(view == listed.end(), "nothing else is listed");
}

void Reference::check_counters(const SinkCounters& counters) const {
  std::array<std::uint64_t, 4> in{};
  const auto count = [&](Fate fate) -> std::uint64_t& { return in[static_cast<std::size_t>(fate)]; };
  std::uint64_t bytes = 0;
  for (const auto& [position, each] : entries) {
    ++count(each.fate);
    if (each.fate == Fate::waiting || each.fate == Fate::leased) bytes += each.message->payload.size();
  }
  require(counters.pending + counters.retrying == count(Fate::waiting), "waiting messages are counted");
  require(counters.leased == count(Fate::leased), "leased messages are counted");
  require(counters.dead == count(Fate::dead), "dead letters are counted");
  require(counters.delivered_total == delivered_, "deliveries are counted");
  require(counters.backlog_bytes == bytes, "the backlog's bytes are counted");
  require(counters.blocked_keys <= (policy_.dead_blocks_key ? counters.dead : 0), "only dead letters block keys");
}

}  // namespace outbox::store
