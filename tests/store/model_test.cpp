// Drives the engine through random schedules and has a Reference for each sink judge every answer.
// OUTBOX_MODEL_SCHEDULES and OUTBOX_MODEL_SEED choose how many, and which.
#include <deque>
#include <random>

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "reference.hpp"
#include "rig.hpp"
#include "support/wait.hpp"

namespace outbox::store {
namespace {

using Fate = Reference::Fate;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}
  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool one_in(std::size_t odds) { return below(odds) == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 random_;
};

// The sinks, in order: sends batches, sends one at a time, is pulled from.
constexpr std::size_t batch_sink = 0, pull_sink = 2;
constexpr std::array topics{"a", "b", "c"};

Options random_options(Dice dice) {
  Options options{.max_size = 16 * MiB, .keep_delivered = 10s, .dedupe = {.window = 24h * 1000}};
  options.sinks = {{"batches"}, {"singles", {"a", "b"}}, pull_policy("pull")};
  options.sinks[pull_sink].topics = {"a", "c"};
  options.sinks[pull_sink].max_leased = dice.pick({5, 10'000});
  for (SinkPolicy& sink : options.sinks) {
    sink.dead_blocks_key = !dice.one_in(3);
    sink.retry.initial = dice.pick({1s, 20s});
    sink.retry.max_attempts = dice.pick({0, 0, 1, 3});
    sink.retry.max_age = dice.pick({0s, 0s, 0s, 60s});
    sink.breaker = {.enabled = !dice.one_in(4), .failures = dice.pick({1U, 2U, 5U})};
    sink.batch.linger = dice.pick({0s, 0s, 0s, 1s});
  }
  return options;
}

class Schedule {
 public:
  explicit Schedule(std::uint64_t seed) : dice_(seed), rig_(random_options(Dice(seed))) {
    for (const SinkPolicy& policy : rig_.options.sinks) references_.emplace_back(policy);
    // Most steps go to one sink, so that its state gets deep.
    favourite_ = dice_.below(references_.size());
  }

  void step(std::uint64_t seed) {
    using Action = void (Schedule::*)();
    static constexpr auto actions = std::to_array<std::pair<std::size_t, Action>>({{18, &Schedule::append},
                                                                                   {28, &Schedule::claim},
                                                                                   {24, &Schedule::settle},
                                                                                   {3, &Schedule::replay_old_lease},
                                                                                   {10, &Schedule::pass_time},
                                                                                   {3, &Schedule::change_priority},
                                                                                   {5, &Schedule::change_dead},
                                                                                   {2, &Schedule::control},
                                                                                   {2, &Schedule::roll_back},
                                                                                   {3, &Schedule::restart},
                                                                                   {2, &Schedule::check_listings}});
    dice_ = Dice(seed);
    rig_.sink = dice_.one_in(4) ? dice_.below(references_.size()) : favourite_;
    auto action = actions.begin();
    for (auto roll = dice_.below(100); roll >= action->first; ++action) roll -= action->first;
    (this->*action->second)();
    check_counters();
  }

  void finish() {
    for (rig_.sink = 0; rig_.sink < references_.size(); ++rig_.sink) drain();
    Verification found;
    while (!found.is_done) rig_.run([&](Engine& engine) { engine.verify(found); });
    require(found.repaired_counters + found.corrupt_messages == 0, "verify finds nothing wrong");
    rig_.run_chores_for(1min);
    for (std::size_t i = 0; i < accepted_.size(); i += 1 + accepted_.size() / 8) {
      require(!rig_.is_stored(accepted_[i].id), "delivered history is removed in the end");
    }
  }

 private:
  struct Held {
    std::size_t sink;
    std::uint64_t token;
    std::vector<MessageId> ids;
  };

  Reference& reference() { return references_[rig_.sink]; }

  // A transaction, at whose start leases run out.
  template <class Operation>
  auto run(const Operation& operation) {
    for (Reference& each : references_) each.expire_leases(rig_.now() + Rig::tick);
    return rig_.run(operation);
  }

  void check_dead() {
    const auto listed = rig_.list({.dead = true}, 1 + dice_.below(2000));
    reference().expire_leases(rig_.now());
    reference().check_dead(listed, rig_.now());
  }

  void check_counters() {
    const Status status = run(&Engine::status);
    const std::size_t current = rig_.sink;
    for (rig_.sink = 0; rig_.sink < references_.size(); ++rig_.sink) {
      if (status.sinks[rig_.sink].counters.dead != reference().ids(Fate::dead).size()) check_dead();
      reference().check_counters(status.sinks[rig_.sink].counters);
    }
    rig_.sink = current;
  }

  void check_listings() {
    check_dead();
    reference().check_backlog(rig_.list({}, 1 + dice_.below(2000)));
  }

  std::vector<Accepted> random_messages() {
    // Now and then a full segment, or more segments than a claim looks at.
    const bool many = dice_.one_in(80), large = !many && dice_.one_in(50);
    const std::size_t count = many    ? dice_.pick({1024 - accepted_.size() % 1024, 1100UL})
                              : large ? 18 + dice_.below(4)
                                      : 1 + dice_.below(8);
    const std::size_t keys = dice_.pick({0, 1, 1, 3, many ? 60 : 3});
    std::vector<Accepted> messages(count);
    Envelope envelope;
    std::size_t topic = 0;
    for (Accepted& message : messages) {
      if (envelope.topic.empty() || dice_.one_in(count)) {
        topic = dice_.pick({0, 0, 0, 1, 2});
        envelope = {.topic = topics.at(topic),
                    .priority = keys > 0 ? priorities_.at(topic) : dice_.pick<Priority>({0, 100, 100, 200}),
                    .max_attempts = dice_.pick({0U, 0U, 0U, 2U}),
                    .max_age = dice_.one_in(8) ? 20s : 0s};
      }
      message.envelope = envelope;
      message.payload = std::to_string(++payloads_made_) + std::string(large ? 130 * KiB : dice_.below(40), 'x');
      if (keys == 0 || dice_.one_in(10)) continue;
      const auto key = dice_.below(keys);
      message.ordering_key = std::to_string(key);
      message.key = static_cast<int>(1 + topic + topics.size() * key);
    }
    return messages;
  }

  Append request_for(const std::vector<Accepted>& messages) {
    Append request;
    const bool deduped = dice_.one_in(5);
    for (const Accepted& message : messages) {
      add_message(request, message.envelope, message.payload, message.ordering_key);
      if (deduped) request.dedupe_keys.emplace_back(hash128(std::to_string(dice_.below(20 + messages.size())), 0));
    }
    return request;
  }

  void append() {
    auto messages = random_messages();
    Append request = request_for(messages);
    Receipt receipt;
    run([&](Engine& engine) { engine.append(request, receipt); });
    require(receipt.ids.size() == messages.size(), "every message gets an id");
    for (std::size_t i = 0; i < messages.size(); ++i) {
      const MessageId id = messages[i].id = receipt.ids[i];
      if (!request.dedupe_keys.empty()) {
        const auto [original, is_new] = originals_.try_emplace(request.dedupe_keys[i]->low, id);
        require(original->second == id, "a duplicate gets its original's id");
        if (!is_new) continue;
      }
      require(accepted_.empty() || accepted_.back().id.position < id.position, "a new message gets a new id");
      const Accepted& message = accepted_.emplace_back(std::move(messages[i]));
      for (std::size_t sink = 0; sink < references_.size(); ++sink) {
        if (sink == batch_sink || std::ranges::count(rig_.options.sinks[sink].topics, message.envelope.topic) != 0) {
          references_[sink].accept(message, rig_.now());
        }
      }
    }
  }

  bool claim(const Claim& limits) {
    const Batch batch = run([&](Engine& engine) { return engine.claim(rig_.sink_name(), limits); });
    const Instant claimed_at = rig_.now();
    // Messages that expired in this claim no longer stand in their keys' way.
    if (rig_.status().counters.dead != reference().ids(Fate::dead).size()) check_dead();
    reference().check_claim(batch, limits, claimed_at);
    if (!batch.tickets.empty()) held_.push_back({rig_.sink, batch.lease_token, ids_of(batch)});
    return !batch.tickets.empty();
  }

  void claim() {
    claim({.max_messages = dice_.pick({1UL, 2UL, 5UL, 30UL, 2000UL}),
           .max_bytes = dice_.pick<std::size_t>({60, 300 * KiB, 64 * MiB}),
           .as_one = rig_.sink == batch_sink,
           .several_per_key = rig_.sink != pull_sink});
  }

  void report(const Report& report) {
    const auto settlement = run([&](Engine& engine) { return engine.settle(rig_.sink_name(), {&report, 1}); });
    reference().check_settlement(report, settlement);
  }

  Verdict random_verdict() {
    const Outcome outcome = dice_.pick({Outcome::delivered, Outcome::delivered, Outcome::delivered, Outcome::failed,
                                        Outcome::failed, Outcome::unavailable, Outcome::rejected, Outcome::released});
    return {.outcome = outcome,
            .error = "because",
            .retry_after = dice_.one_in(20) ? 3s : 0s,
            .sink_wide = outcome == Outcome::unavailable && dice_.one_in(2),
            .timed_out = outcome == Outcome::failed && dice_.one_in(8)};
  }

  // Settles all or part of a lease, in the ways that workers and publishers may.
  void settle() {
    if (held_.empty()) return;
    const auto chosen = held_.begin() + static_cast<std::ptrdiff_t>(dice_.below(held_.size()));
    rig_.sink = chosen->sink;
    const auto token = chosen->token;
    auto& ids = chosen->ids;
    const auto cut =
        ids.begin() + static_cast<std::ptrdiff_t>(dice_.one_in(2) ? ids.size() : 1 + dice_.below(ids.size()));
    std::vector<MessageId> front(ids.begin(), cut), back(cut, ids.end());
    old_leases_.push_back(*chosen);

    if (!back.empty() && dice_.one_in(2)) {
      // The end of a batch goes back while its start is in flight, perhaps after a message that cannot be encoded.
      if (dice_.one_in(3)) {
        report({token, {back.front()}, {.outcome = Outcome::rejected, .unsent = true}});
        back.erase(back.begin());
      }
      report({token, back, {Outcome::released}});
      ids = front;
      return;
    }
    const Verdict verdict = random_verdict();
    report({token, front, verdict, rig_.sink != pull_sink});
    ids = back;
    if (verdict.outcome != Outcome::delivered && rig_.sink != pull_sink) {
      report({token, std::exchange(ids, {}), {Outcome::released}});
    }
    if (ids.empty()) held_.erase(chosen);
  }

  // Uses a token that is stale for some or all of its ids, or extends one that is not.
  void replay_old_lease() {
    const auto& leases = dice_.one_in(2) ? held_ : old_leases_;
    if (leases.empty()) return;
    const Held lease = leases[dice_.below(leases.size())];
    rig_.sink = lease.sink;
    Report old{lease.token, lease.ids, random_verdict()};
    if (rig_.sink == pull_sink && dice_.one_in(2)) {
      old.ids.resize(1 + dice_.below(old.ids.size()));
      const auto renewal = run([&](Engine& engine) { return engine.extend(rig_.sink_name(), {&old, 1}); });
      return reference().check_renewal(old, renewal, rig_.now());
    }
    for (MessageId& id : old.ids) id.nonce ^= reference().holds(old.lease_token, id) ? 1 : 0;
    report(old);
  }

  void pass_time() {
    // The odd 700 ms keep leases from running out between the transactions of one step.
    rig_.advance(dice_.pick({700ms, 1700ms, 1700ms, 6700ms, 6700ms, 31'700ms, 400'700ms}));
    rig_.wall_time += dice_.pick({0h, 0h, 9000h, -9000h});
    run([](Engine& engine) {
      engine.run_chores();
      return 0;
    });
  }

  void change_priority() { priorities_.at(dice_.pick({0, 0, 1, 2})) = dice_.pick<Priority>({0, 50, 100, 200}); }

  void requeue_all(const std::string& topic) {
    std::vector<MessageId> ids = reference().ids(Fate::dead);
    std::erase_if(ids, [&](const MessageId& id) {
      return !topic.empty() && reference().entries.at(id.position).message->envelope.topic != topic;
    });
    const Change change = run([&](Engine& engine) {
      Change total{.next = 0};
      while (total.next) total += engine.requeue(rig_.sink_name(), {.dead = true, .topic = topic}, *total.next);
      return total;
    });
    reference().check_change(ids, change, true, rig_.now());
  }

  void change_dead() {
    if (dice_.one_in(3)) return requeue_all(dice_.pick({"", "a"}));
    std::vector<MessageId> ids = reference().ids(dice_.one_in(8) ? Fate::waiting : Fate::dead);
    std::erase_if(ids, [&](const MessageId&) { return dice_.one_in(3); });
    const bool requeues = dice_.one_in(2);
    const Change change = run([&](Engine& engine) {
      return requeues ? engine.requeue(rig_.sink_name(), ids) : engine.delete_dead(rig_.sink_name(), ids);
    });
    reference().check_change(ids, change, requeues, rig_.now());
  }

  void control() {
    const auto action = dice_.pick({&Engine::pause, &Engine::resume, &Engine::resume, &Engine::retry_now});
    rig_.control(action);
    if (action != &Engine::retry_now) reference().paused = action == &Engine::pause;
  }

  // None of this reaches the references, and so none of it may last.
  void roll_back() {
    Engine& engine = *rig_.engine;
    engine.begin();
    Append request = request_for(random_messages());
    Receipt receipt;
    engine.append(request, receipt);
    for (const Held& lease : held_) {
      const Report lost{lease.token, lease.ids, random_verdict(), true};
      engine.settle(rig_.options.sinks[lease.sink].name, {&lost, 1});
    }
    engine.claim(rig_.sink_name(), pulled);
    engine.delete_dead(rig_.sink_name(), reference().ids(Fate::dead));
    engine.run_chores();
    engine.roll_back(StoreError("planned"));
    rig_.advance(1700ms);
  }

  void restart() {
    if (dice_.one_in(2)) rig_.run(&Engine::save_clock);
    rig_.restart();
    for (Reference& each : references_) each.release_own_leases();
  }

  // With no more faults and after a resume, nothing may have to wait for the clock.
  void drain() {
    check_listings();
    const auto deliver_held = [&] {
      for (const Held& lease : held_) {
        if (lease.sink == rig_.sink) report({lease.token, lease.ids});
      }
      std::erase_if(held_, [&](const Held& lease) { return lease.sink == rig_.sink; });
    };
    deliver_held();
    rig_.advance(1700ms);
    check_counters();
    rig_.control(&Engine::resume);
    reference().paused = false;
    for (std::size_t round = 0;; ++round) {
      require(round < 100 + 4 * accepted_.size(), "claims do not spin");
      if (claim({.max_messages = 2000, .as_one = rig_.sink == batch_sink, .several_per_key = true})) {
        deliver_held();
      } else if (rig_.claimable_at() > rig_.now()) {
        if (reference().ids(Fate::dead).empty()) break;
        requeue_all("");
      }
    }
    require(reference().ids(Fate::gone).size() == reference().entries.size(), "everything drains");
    check_counters();
    require(rig_.status().counters.chain_rows == 0, "no row is left behind");
  }

  Dice dice_;
  Rig rig_;
  std::size_t favourite_ = 0;
  std::vector<Reference> references_;
  std::deque<Accepted> accepted_;
  std::map<std::uint64_t, MessageId> originals_;
  std::vector<Held> held_, old_leases_;
  std::array<Priority, topics.size()> priorities_{100, 100, 100};
  std::size_t payloads_made_ = 0;
};

const char* setting(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value ? value : fallback;
}

TEST(Model, RandomSchedulesKeepEveryRule) {
  const auto parameters = fmt::format("seed={} max_success={} max_size=140", setting("OUTBOX_MODEL_SEED", "1"),
                                      setting("OUTBOX_MODEL_SCHEDULES", test::is_sanitized ? "100" : "2000"));
  setenv("RC_PARAMS", parameters.c_str(), 1);
  // Each step is the seed of its own choices, so that shrinking can drop one and leave the others much as they were.
  const auto seed = rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>()));
  const bool passed = rc::check([&] {
    const auto settings = *seed;
    const auto steps = *rc::gen::container<std::vector<std::uint32_t>>(seed);
    Schedule schedule(settings);
    for (const auto step : steps) schedule.step(step);
    schedule.finish();
  });
  EXPECT_TRUE(passed) << parameters;
}

}  // namespace
}  // namespace outbox::store
