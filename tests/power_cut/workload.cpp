#include "power_cut/workload.hpp"

#include <fmt/core.h>

#include "core/log.hpp"
#include "core/refusal.hpp"

namespace outbox::test {
namespace {

using Debt = Ledger::Debt;
using Fate = Ledger::Fate;
using Keying = Ledger::Keying;
using Sinks = std::array<std::size_t, Ledger::sinks.size()>;

constexpr Sinks each_sink{0, 1};
constexpr Duration lease_time = 30s;

std::string noise(Dice& dice, std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    const auto number = dice.next();
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  return bytes;
}

}  // namespace

Workload::Workload(std::uint64_t seed, bool is_large) : dice_(seed), is_large_(is_large) {
  seed_entropy(seed);
  log::set_level(log::Level::error);
  options_.file = scratch_ / "outbox.db";
  options_.max_size = is_large ? 32 * MiB : 2 * MiB;
  options_.min_free = 0;
  options_.keep_delivered = 2min;
  options_.dedupe.window = 4min;
  options_.sinks = {{.name = "push"}, {.name = "pull", .topics = {"both*"}, .lease = lease_time, .max_leased = 10'000}};
}

void Workload::start() {
  on_step();
  on_activity(has_started_ ? Activity::recovery : Activity::first_start);
  keeper_ = std::make_unique<store::Keeper>(options_, clock_);
  has_started_ = true;
  const auto status = engine().status();
  require(!status.was_recovered && status.incidents.empty(),
          "the file is taken for damaged: " + (status.incidents.empty() ? "" : status.incidents.back().cause));
  for (const auto& entry : std::filesystem::directory_iterator(scratch_.path())) {
    const std::string name = entry.path().filename();
    require(name == "outbox.db" || name == "outbox.db-wal" || name == "outbox.db-notes", name + " is left behind");
  }
}

void Workload::stop() {
  if (const auto keeper = std::move(keeper_)) keeper->finish();
}

// As the store thread does.
void Workload::transact(const std::function<void()>& operations) {
  on_step();
  after_commit_.clear();
  try {
    keeper_->begin();
    operations();
    keeper_->commit();
    for (const auto& answer : after_commit_) answer();
    keeper_->checkpoint_if_due();
  } catch (const store::StoreError& error) {
    require(error.kind != store::StoreError::Kind::damaged, fmt::format("the file is damaged: {}", error.what()));
    engine().roll_back(error);
    throw;
  }
}

void Workload::step() {
  clock_.advance(dice_.one_in(30) ? 40s : 1ms * dice_.below(1500));
  if (dice_.one_in(25)) is_filling_ = !is_filling_;
  transact([&] {
    for (auto left = 1 + dice_.below(4); left > 0 && !engine().is_group_full(); --left) operate();
    engine().run_chores();
  });
}

void Workload::operate() {
  const auto roll = dice_.below(100);
  const auto sink = dice_.below(each_sink.size());
  auto& requests = ledger_.requests();
  if (roll < (is_filling_ ? 55U : 15U)) return append_new();
  if (roll < 88) return leases_.size() > dice_.below(3) ? settle_oldest() : claim(sink, 1 + dice_.below(300));
  if (roll < 91) return clear_dead_letters(sink, dice_.one_in(2));
  if (roll < 93) return engine().retry_now(Ledger::sinks[sink]);
  if (roll < 94) return static_cast<void>(engine().purge(engine().now()));
  if (requests.empty()) return;
  const auto recent = requests.size() - 1 - dice_.below(std::min<std::size_t>(requests.size(), 20));
  if (may_resend(requests[recent])) append(recent);
}

std::size_t Workload::compose(std::size_t messages, std::size_t size) {
  constexpr std::array topics{"both", "both", "both.ordered", "push-only"};
  const std::string topic = topics[dice_.below(topics.size())];
  const bool is_ordered = topic.ends_with("ordered");
  Envelope envelope{.topic = topic, .numbered = is_ordered};
  if (!is_ordered && dice_.one_in(3)) envelope.priority = static_cast<Priority>(dice_.below(200));
  if (dice_.one_in(4)) envelope.attributes = {{Attribute::Kind::meta, "trace", noise(dice_, 8)}};
  const auto request = ledger_.add_request({.envelope = envelope,
                                            .is_for_pull = topic.starts_with("both"),
                                            .keying = static_cast<Keying>(dice_.below(3)),
                                            .made_at = clock_.monotonic()});
  const bool compresses = dice_.one_in(3);
  while (messages-- > 0) {
    ledger_.add_message(compresses ? std::string(size, 'x') : noise(dice_, size),
                        is_ordered ? fmt::format("key-{}", dice_.below(5)) : "");
  }
  return request;
}

void Workload::append_new() {
  const auto roll = dice_.below(100);
  const auto size = dice_.below(is_large_ && roll < 4 ? 3 * MiB : roll < 15 ? 120 * KiB : 600);
  append(compose(roll < 60 ? 1 : roll == 99 && size < 100 ? 1500 : 1 + dice_.below(80), size));
}

store::Receipt Workload::append(std::size_t request) {
  const Fate before = ledger_.requests()[request].fate;
  store::Append offered = ledger_.offer(request);
  store::Receipt receipt;
  try {
    engine().append(offered, receipt);
  } catch (const Refusal& refusal) {
    require(refusal.info().status == 503, refusal.what());
    ledger_.requests()[request].fate = before;
    return {};
  }
  on_activity(Activity::ingest);
  after_commit_.emplace_back([=, this] { ledger_.acknowledge(request, before, receipt); });
  return receipt;
}

bool Workload::may_resend(const Ledger::Request& request) const {
  return request.keying != Keying::none && clock_.monotonic() - request.made_at < options_.dedupe.window - 1s;
}

bool Workload::resend_what_is_in_doubt() {
  bool has_duplicate = false;
  transact([&] {
    const auto& requests = ledger_.requests();
    for (std::size_t i = 0; i < requests.size(); ++i) {
      if (requests[i].fate == Fate::in_doubt && may_resend(requests[i])) has_duplicate |= append(i).duplicates > 0;
    }
  });
  return has_duplicate;
}

void Workload::claim(std::size_t sink, std::size_t max_messages) {
  const bool is_push = sink == 0;
  Batch batch = engine().claim(Ledger::sinks[sink], {max_messages, SIZE_MAX, is_push, is_push});
  if (batch.tickets.empty()) return;
  on_activity(Activity::delivery);
  after_commit_.emplace_back([this, sink, batch = std::move(batch)] {
    ledger_.note_claimed(sink, batch);
    Lease& lease = leases_.emplace_back(Lease{sink, batch.lease_token});
    for (const Ticket& ticket : batch.tickets) lease.ids.push_back(ticket.id);
  });
}

void Workload::settle(const Lease& lease, Outcome outcome) {
  const store::Report report{lease.token, lease.ids, {outcome, "as the seed says"}, lease.sink == 0};
  const auto settlement = engine().settle(Ledger::sinks[lease.sink], {&report, 1});
  if (settlement.stale.size() < lease.ids.size()) on_activity(Activity::delivery);
  require(outcome == Outcome::delivered || settlement.delivered.empty(), "a failure counts as a delivery");
  ledger_.set_debt(lease.sink, settlement.delivered, Debt::maybe_delivered);
  after_commit_.emplace_back(
      [this, sink = lease.sink, settlement] { ledger_.set_debt(sink, settlement.delivered, Debt::delivered); });
}

// The lease stays until the commit returns, so one that is in doubt is settled again.
void Workload::settle_oldest() {
  constexpr std::array others{Outcome::unavailable, Outcome::failed, Outcome::rejected, Outcome::released};
  const Lease lease = leases_.front();
  if (lease.sink == 1 && dice_.one_in(4)) settle({lease.sink, lease.token, {lease.ids.back()}}, Outcome::rejected);
  settle(lease, dice_.one_in(4) ? others[dice_.below(others.size())] : Outcome::delivered);
  after_commit_.emplace_back(
      [this, token = lease.token] { std::erase_if(leases_, [&](const Lease& each) { return each.token == token; }); });
}

void Workload::clear_dead_letters(std::size_t sink, bool deletes) {
  std::vector<MessageId> ids;
  for (const auto& view : list(sink, true)) ids.push_back(view.id);
  if (!deletes) return static_cast<void>(engine().requeue(Ledger::sinks[sink], ids));
  // A commit that is in doubt may have made them dead, but then they were claimed, and so the ledger knows them.
  ledger_.set_debt(sink, ids, Debt::maybe_deleted);
  engine().delete_dead(Ledger::sinks[sink], ids);
  after_commit_.emplace_back([=, this] { ledger_.set_debt(sink, ids, Debt::deleted); });
}

std::vector<store::MessageView> Workload::list(std::size_t sink, bool dead) {
  std::vector<store::MessageView> all;
  for (std::optional<Position> next = 0; next;) {
    store::Page page = engine().list(Ledger::sinks[sink], {.dead = dead}, *next, 10'000);
    std::ranges::move(page.messages, std::back_inserter(all));
    next = page.next;
  }
  return all;
}

void Workload::deliver_a_round() {
  transact([&] {
    for (const Lease& lease : leases_) settle(lease, Outcome::delivered);
    after_commit_.emplace_back([this] { leases_.clear(); });
    for (const auto sink : each_sink) {
      clear_dead_letters(sink, false);
      engine().retry_now(Ledger::sinks[sink]);
      claim(sink, 1000);
    }
  });
}

void Workload::empty_and_vacuum() {
  for (int round = 0; round < 6; ++round) deliver_a_round();
  transact([&] { engine().purge(engine().now()); });
  for (bool is_done = false; !is_done;) {
    transact([&] {
      on_activity(Activity::vacuum);
      is_done = engine().vacuum() == 0;
    });
  }
}

// By a connection that only reads, so that recovering is still left to the store. Before its first start has ended
// there may be a journal, which even reading would roll back.
void Workload::check_file() const {
  if (!has_started_) return;
  std::string verdict;
  try {
    store::Database(options_.file).query("PRAGMA integrity_check").next(verdict);
  } catch (const store::StoreError& error) {
    verdict = error.what();
  }
  require(verdict == "ok", "the file is damaged: " + verdict);
}

void Workload::audit() {
  std::array<std::vector<store::MessageView>, each_sink.size()> held;
  store::Status status;
  store::Verification verification;
  transact([&] {
    for (const auto sink : each_sink) {
      held[sink] = list(sink, false);
      std::ranges::move(list(sink, true), std::back_inserter(held[sink]));
    }
    status = engine().status();
  });
  ledger_.audit(held, status);
  while (!verification.is_done) transact([&] { engine().verify(verification); });
  require(verification.corrupt_messages == 0 && verification.repaired_counters == 0, "verifying finds faults");
}

void Workload::check_acceptance() {
  clock_.advance(2s);
  const auto request = compose(1, 10);
  // The store may be full for real.
  for (int round = 0; round < 50 && ledger_.requests()[request].fate != Fate::stored; ++round) {
    transact([&] { append(request); });
    if (ledger_.requests()[request].fate == Fate::stored) return;
    require(engine().status().state != store::StorageState::failing, "the store stays failed");
    deliver_a_round();
  }
  require(false, "the store does not accept again");
}

void Workload::deliver_everything() {
  // A lease whose claim got no answer has no holder, and ends only with time or a restart.
  stop();
  start();
  clock_.advance(lease_time + 1s);
  audit();
  for (int round = 0; ledger_.count(0, Debt::owed) + ledger_.count(1, Debt::owed) > 0; ++round) {
    require(round < 20'000, "a stored message is never delivered");
    clock_.advance(10ms);
    deliver_a_round();
  }
  audit();
}

}  // namespace outbox::test
