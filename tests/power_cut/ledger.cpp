#include "power_cut/ledger.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace outbox::test {

std::size_t Ledger::add_request(Request request) {
  request.first = request.end = messages_.size();
  requests_.push_back(std::move(request));
  return requests_.size() - 1;
}

void Ledger::add_message(std::string_view filling, std::string ordering_key) {
  Request& request = requests_.back();
  messages_.push_back({requests_.size() - 1,
                       fmt::format("{} {}", request.end++, filling),
                       std::move(ordering_key),
                       {Debt::owed, request.is_for_pull ? Debt::owed : Debt::none}});
}

store::Append Ledger::offer(std::size_t request) {
  Request& offered = requests_[request];
  if (offered.fate == Fate::absent) offered.fate = Fate::in_doubt;
  store::Append append;
  Messages& messages = append.messages;
  messages.envelopes = {offered.envelope};
  for (std::size_t number = offered.first; number < offered.end; ++number) {
    const Message& message = messages_[number];
    messages.records.push_back({messages.add_bytes(message.payload), messages.add_bytes(message.ordering_key)});
    if (offered.keying == Keying::each_message) append.dedupe_keys.emplace_back(hash128(std::to_string(number), 1));
  }
  if (offered.keying == Keying::whole_request) append.request_key = {hash128(std::to_string(request), 2), request};
  return append;
}

void Ledger::acknowledge(std::size_t request, Fate before, const store::Receipt& receipt) {
  Request& accepted = requests_[request];
  const auto size = accepted.end - accepted.first;
  require(receipt.ids.size() == size, "a receipt lacks ids");
  require(receipt.duplicates == 0 || receipt.duplicates == size, "only some keys of a request are remembered");
  require(accepted.fate != Fate::stored || receipt.duplicates > 0, "a stored message is lost, or its key is");
  require(before != Fate::absent || receipt.duplicates == 0, "a key is remembered without its message");
  accepted.fate = Fate::stored;
  for (std::size_t i = 0; i < size; ++i) learn_id(accepted.first + i, receipt.ids[i]);
  acknowledged_ += size - receipt.duplicates;
}

void Ledger::learn_id(std::size_t number, const MessageId& id) {
  std::optional<MessageId>& known = messages_[number].id;
  require(known.value_or(id) == id, "a message has two ids");
  if (!known)
    require(by_position_.emplace(id.position, number).second, "a stored message is lost, and its place reused");
  known = id;
}

std::size_t Ledger::recognise(std::size_t sink, const MessageId& id, const Messages& shown, std::size_t i) {
  require(i < shown.size(), "a message is corrupt");
  auto rest = shown.payload(i);
  const auto number = parse_count(take_until(rest, ' ')).value_or(SIZE_MAX);
  require(number < messages_.size(), "a message is invented");
  Message& message = messages_[number];
  Request& request = requests_[message.request];
  require(shown.payload(i) == message.payload && shown.ordering_key(i) == message.ordering_key &&
              shown.envelope(i).topic == request.envelope.topic &&
              shown.envelope(i).attributes == request.envelope.attributes,
          "a message is altered");
  require(request.fate != Fate::absent, "a message that was refused or absent has appeared");
  request.fate = Fate::stored;
  learn_id(number, id);
  Debt& debt = message.debts[sink];
  require(debt != Debt::none, "a message has gone to the wrong sink");
  require(debt != Debt::delivered && debt != Debt::deleted, "a settlement is lost");
  debt = Debt::owed;
  return number;
}

void Ledger::note_claimed(std::size_t sink, const Batch& batch) {
  std::set<std::size_t> claimed;
  std::map<std::string_view, Position> newest_of_key;
  for (std::size_t i = 0; i < batch.tickets.size(); ++i) {
    const MessageId& id = batch.tickets[i].id;
    require(claimed.insert(recognise(sink, id, batch.messages, i)).second, "a batch holds a message twice");
    if (const auto key = batch.messages.ordering_key(i); !key.empty())
      require(std::exchange(newest_of_key[key], id.position) <= id.position, "a batch is out of order");
  }
  if (newest_of_key.empty()) return;
  for (const auto& [position, number] : by_position_) {
    const Message& message = messages_[number];
    if (message.debts[sink] != Debt::owed) continue;
    const auto newest = newest_of_key.find(message.ordering_key);
    require(newest == newest_of_key.end() || position > newest->second || claimed.contains(number),
            "an ordered message is lost or overtaken");
  }
}

void Ledger::set_debt(std::size_t sink, const std::vector<MessageId>& ids, Debt debt) {
  const bool is_in_doubt = debt == Debt::maybe_delivered || debt == Debt::maybe_deleted;
  for (const MessageId& id : ids) {
    Debt& known = messages_[by_position_.at(id.position)].debts[sink];
    const bool is_settled = known == Debt::delivered || known == Debt::deleted;
    require(is_in_doubt || !is_settled, "a settlement is lost");
    if (!is_settled) known = debt;
  }
}

void Ledger::audit(const std::array<std::vector<store::MessageView>, sinks.size()>& held, const store::Status& status) {
  std::array<std::vector<bool>, sinks.size()> is_held;
  for (std::size_t sink = 0; sink < sinks.size(); ++sink) {
    is_held[sink].resize(messages_.size());
    for (const auto& view : held[sink]) {
      const auto number = recognise(sink, view.id, view.content, 0);
      require(!is_held[sink][number], "a message is held twice");
      is_held[sink][number] = true;
    }
  }
  // One message seen has made its whole request count as stored, so a part of a request shows as a loss.
  for (std::size_t sink = 0; sink < sinks.size(); ++sink) {
    for (std::size_t number = 0; number < messages_.size(); ++number) {
      Debt& debt = messages_[number].debts[sink];
      if (is_held[sink][number] || !is_stored(messages_[number])) continue;
      require(debt != Debt::owed, "a stored message is lost");
      if (debt == Debt::maybe_delivered) debt = Debt::delivered;
      if (debt == Debt::maybe_deleted) debt = Debt::deleted;
    }
    audit_counters(sink, held[sink], status);
  }
  for (Request& request : requests_) {
    if (request.fate == Fate::in_doubt) request.fate = Fate::absent;
  }
}

void Ledger::audit_counters(std::size_t sink, const std::vector<store::MessageView>& held,
                            const store::Status& status) const {
  std::map<store::State, std::uint64_t> in_state;
  std::uint64_t bytes = 0;
  for (const auto& view : held) {
    const store::State state = view.standings.at(0).state;
    ++in_state[state];
    if (state != store::State::dead) bytes += view.content.payload(0).size();
  }
  const auto& counters = std::ranges::find(status.sinks, sinks[sink], &store::SinkStatus::name)->counters;
  using enum store::State;
  require(counters.pending == in_state[pending] && counters.leased == in_state[leased] &&
              counters.retrying == in_state[retrying] && counters.dead == in_state[dead] &&
              counters.backlog_bytes == bytes,
          "the counters disagree with the backlog");
  require(counters.delivered_total == count(sink, Debt::delivered), "a settlement is lost, or its count is wrong");
}

std::size_t Ledger::count(std::size_t sink, Debt debt) const {
  return std::ranges::count_if(
      messages_, [&](const Message& message) { return is_stored(message) && message.debts[sink] == debt; });
}

}  // namespace outbox::test
