// The engine on a real file in the temporary directory. Every commit is synced, and times are for one message.
#include <benchmark/benchmark.h>

#include "events.hpp"
#include "loadgen/scratch_directory.hpp"
#include "store/engine.hpp"

namespace outbox::bench {
namespace {

using store::Engine;

class Store {
 public:
  auto in_commit(const auto& operation) {
    engine_.begin();
    auto result = operation(engine_);
    engine_.commit();
    engine_.checkpoint_if_due();
    return result;
  }

  store::Append make_append(std::size_t count, std::string_view key = "") {
    return {make_messages(events_, count, key)};
  }

  void append(store::Append request) {
    in_commit([&](Engine& engine) {
      store::Receipt receipt;
      engine.append(request, receipt);
      return receipt;
    });
  }

  // Asks again for as long as a claim only clears its way.
  store::Report claim(std::size_t count, Outcome outcome = Outcome::delivered) {
    Batch batch;
    do {
      batch = in_commit(
          [&](Engine& engine) { return engine.claim("sink", {.max_messages = count, .several_per_key = true}); });
    } while (batch.tickets.empty() && engine_.claimable_at("sink") == Instant{});
    store::Report report{batch.lease_token, {}, {outcome}};
    for (const Ticket& ticket : batch.tickets) report.ids.push_back(ticket.id);
    return report;
  }

  void settle(const store::Report& report) {
    in_commit([&](Engine& engine) { return engine.settle("sink", {&report, 1}); });
  }

 private:
  loadgen::ScratchDirectory directory_{std::filesystem::temp_directory_path()};
  loadgen::EventSource events_{1};
  Engine engine_{{.file = directory_.path() / "outbox.db",
                  .sinks = {{.name = "sink", .retry = {.initial = 1h, .max = 1h}, .breaker = {.enabled = false}}}},
                 system_clock()};
};

// Runs `timed` on what `prepare` returns, timing only that.
void time_each(benchmark::State& state, std::int64_t count, const auto& prepare, const auto& timed) {
  while (state.KeepRunningBatch(count)) {
    auto input = prepare();
    const auto start = system_clock().monotonic();
    timed(input);
    state.SetIterationTime(to_seconds(system_clock().monotonic() - start));
  }
}

void commit(benchmark::State& state) {
  Store store;
  const auto count = state.range(0);
  time_each(
      state, count, [&] { return store.make_append(count); }, [&](auto& request) { store.append(std::move(request)); });
}
BENCHMARK(commit)->Arg(1)->Arg(32)->Arg(1000)->UseManualTime();

void settle(benchmark::State& state) {
  Store store;
  const auto count = state.range(0);
  const auto lease = [&] {
    store.append(store.make_append(count));
    return store.claim(count);
  };
  time_each(state, count, lease, [&](const auto& report) { store.settle(report); });
}
BENCHMARK(settle)->Arg(1)->Arg(1000)->UseManualTime()->MinTime(0.2);

enum class Obstacle { none, blocked_key, backoff };

// Claims of 100, with nothing else stored, or with a million older messages that cannot be claimed.
void claim(benchmark::State& state, Obstacle obstacle) {
  Store store;
  for (int thousands = 0; obstacle != Obstacle::none && thousands < 1000; ++thousands) {
    store.append(store.make_append(1000, obstacle == Obstacle::blocked_key ? "blocked" : ""));
    if (obstacle == Obstacle::backoff) store.settle(store.claim(1000, Outcome::failed));
  }
  if (obstacle == Obstacle::blocked_key) store.settle(store.claim(1, Outcome::rejected));

  constexpr std::size_t count = 100;
  store::Report last;
  const auto offer = [&] {
    store.settle(last);
    store.append(store.make_append(count, "free"));
    return count;
  };
  time_each(state, count, offer, [&](std::size_t wanted) {
    last = store.claim(wanted);
    if (last.ids.size() != wanted) state.SkipWithError("the claim came back short");
  });
}
// A fixed million, so that the one-time cost of moving the blocked messages aside is in the figure.
BENCHMARK_CAPTURE(claim, alone, Obstacle::none)->UseManualTime()->Iterations(1'000'000);
BENCHMARK_CAPTURE(claim, behind_blocked_key, Obstacle::blocked_key)->UseManualTime()->Iterations(1'000'000);
BENCHMARK_CAPTURE(claim, behind_backoff, Obstacle::backoff)->UseManualTime()->Iterations(1'000'000);

}  // namespace
}  // namespace outbox::bench
