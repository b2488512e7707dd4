#pragma once

#include <cstdlib>
#include <filesystem>
#include <functional>

#include "core/log.hpp"
#include "core/refusal.hpp"
#include "store/engine.hpp"

namespace outbox::store {

inline constexpr Claim one_message{.max_messages = 1, .several_per_key = true};
inline constexpr Claim whole_batch{.max_messages = 1000, .as_one = true, .several_per_key = true};
inline constexpr Claim pulled{.max_messages = 1000};

inline SinkPolicy pull_policy(std::string name) {
  return {.name = std::move(name), .lease = 30s, .max_leased = 10'000};
}

inline void add_message(Append& request, const Envelope& envelope, std::string_view payload, std::string_view key) {
  Messages& messages = request.messages;
  messages.records.push_back({messages.add_bytes(payload), messages.add_bytes(key), messages.add_envelope(envelope)});
}

inline std::vector<MessageId> ids_of(const Batch& batch) {
  std::vector<MessageId> ids;
  ids.reserve(batch.tickets.size());
  for (const Ticket& ticket : batch.tickets) ids.push_back(ticket.id);
  return ids;
}

// An engine on a scratch database, with a clock that moves only when told and by a tick for each transaction.
class Rig final : Clock {
 public:
  static constexpr Duration tick = 10us;

  explicit Rig(Options store_options) : options(std::move(store_options)) {
    log::set_level(log::Level::error);
    // Syncs cost nothing in memory.
    const auto parent = std::filesystem::exists("/dev/shm") ? "/dev/shm" : std::filesystem::temp_directory_path();
    std::string directory = parent / "outboxd-store-XXXXXX";
    if (!mkdtemp(directory.data())) throw std::runtime_error("cannot make " + directory);
    options.file = directory + "/outbox.db";
    if (options.min_free == Options().min_free) options.min_free = 0;
    restart();
  }
  explicit Rig(SinkPolicy policy) : Rig(Options{.sinks = {std::move(policy)}}) {}
  ~Rig() override {
    engine.reset();
    std::filesystem::remove_all(options.file.parent_path());
  }

  void restart() {
    engine.reset();
    engine = std::make_unique<Engine>(options, static_cast<const Clock&>(*this));
  }
  void advance(Duration by) {
    elapsed_ += by;
    wall_time += std::chrono::floor<WallTime::duration>(by);
  }
  Instant now() const { return engine->now(); }

  // One transaction.
  template <class Operation>
  auto run(const Operation& operation) {
    advance(tick);
    engine->begin();
    try {
      if constexpr (std::is_void_v<std::invoke_result_t<Operation, Engine&>>) {
        std::invoke(operation, *engine);
        commit();
      } else {
        auto result = std::invoke(operation, *engine);
        commit();
        return result;
      }
    } catch (const Refusal&) {
      commit();
      throw;
    }
  }

  Receipt submit(Append request) {
    Receipt receipt;
    run([&](Engine& store) { store.append(request, receipt); });
    return receipt;
  }
  std::vector<MessageId> append(const std::vector<std::string>& payloads, const Envelope& envelope = {"readings"},
                                std::string_view key = "") {
    Append request;
    for (const auto& payload : payloads) add_message(request, envelope, payload, key);
    return submit(std::move(request)).ids;
  }

  // These act on the sink named by `sink`.
  Batch claim(const Claim& request) {
    // A claim may only clear its way, and then asks to be repeated at once.
    for (int tries = 0; tries < 1000; ++tries) {
      Batch batch = run([&](Engine& store) { return store.claim(sink_name(), request); });
      if (!batch.messages.empty() || claimable_at() > now()) return batch;
    }
    throw std::runtime_error("claims spin without getting anywhere");
  }
  Instant claimable_at() { return engine->claimable_at(sink_name()); }
  Settlement settle(const Report& report) {
    return run([&](Engine& store) { return store.settle(sink_name(), {&report, 1}); });
  }
  Settlement settle(const Batch& batch, const Verdict& verdict = {}) {
    return settle({batch.lease_token, ids_of(batch), verdict, true});
  }
  SinkStatus status() { return run(&Engine::status).sinks.at(sink); }
  std::vector<MessageView> list(const Filter& filter, std::size_t page_size = 700) {
    std::vector<MessageView> all;
    for (std::optional<Position> next = 0; next;) {
      Page page = run([&](Engine& store) { return store.list(sink_name(), filter, *next, page_size); });
      std::ranges::move(page.messages, std::back_inserter(all));
      next = page.next;
    }
    return all;
  }
  void control(void (Engine::*action)(std::string_view)) {
    run([&](Engine& store) { (store.*action)(sink_name()); });
  }
  const std::string& sink_name() const { return options.sinks.at(sink).name; }

  bool is_stored(const MessageId& id) {
    try {
      run([&](Engine& store) { store.look_up(id); });
      return true;
    } catch (const Refusal&) {
      return false;
    }
  }
  // Does the chores that fall due within `span`, and returns how many steps they took.
  int run_chores_for(Duration span) {
    int steps = 0;
    for (const Instant end = now() + span; engine->next_chore() <= end; ++steps) {
      advance(std::max(engine->next_chore() - now(), Duration::zero()));
      run(&Engine::run_chores);
    }
    return steps;
  }

  Options options;
  std::unique_ptr<Engine> engine;
  std::size_t sink = 0;
  WallTime wall_time{24h * 20'000};

 private:
  void commit() {
    engine->commit();
    engine->checkpoint_if_due();
  }
  Duration monotonic() const override { return elapsed_; }
  WallTime wall() const override { return wall_time; }

  Duration elapsed_ = 1h;
};

}  // namespace outbox::store
