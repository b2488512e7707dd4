#pragma once

#include <deque>
#include <functional>

#include "power_cut/disk.hpp"
#include "power_cut/ledger.hpp"
#include "power_cut/seeds.hpp"
#include "store/recovery/keeper.hpp"
#include "support/agent.hpp"

namespace outbox::test {

// What the store can be busy with. Several may hold at once.
#define OUTBOX_ACTIVITIES(X) \
  X(first_start)             \
  X(recovery)                \
  X(ingest)                  \
  X(delivery) X(cleanup) X(repacking) X(checkpoint) X(growth) X(vacuum) X(shrinking) X(shutdown) X(duplicate_after_kill)
#define OUTBOX_ENUMERATOR(name) name,
#define OUTBOX_NAME(name) std::string_view(#name),
enum class Activity { OUTBOX_ACTIVITIES(OUTBOX_ENUMERATOR) };
inline constexpr std::array activity_names{OUTBOX_ACTIVITIES(OUTBOX_NAME)};
#undef OUTBOX_ENUMERATOR
#undef OUTBOX_NAME

// Producers, two sinks and an operator at work on one small store, as a seed decides. A failure of the store comes out
// as its StoreError, and a wrong answer as BrokenPromise.
class Workload {
 public:
  // A large store also gets requests that overflow SQLite's cache before they commit.
  Workload(std::uint64_t seed, bool is_large);

  void start();
  void stop();
  // Nothing more reaches the disk, as when the process or the machine ends.
  void end_abruptly(Disk& disk) {
    disk.stop();
    keeper_.reset();
  }
  bool is_started() const { return keeper_ != nullptr; }

  // One transaction of a few operations, and the checkpoint that may follow it.
  void step();
  // As producers do when they get no answer. Returns whether one turned out to be stored already.
  bool resend_what_is_in_doubt();
  // Some steps that leave the store with little to hold, and then give its room back.
  void empty_and_vacuum();

  // The checks. They expect a disk that works.
  void check_file() const;
  void audit();
  void check_acceptance();
  void deliver_everything();

  const std::filesystem::path& file() const { return options_.file; }
  const Ledger& ledger() const { return ledger_; }

  std::function<void()> on_step = [] {};
  std::function<void(Activity)> on_activity = [](Activity) {};

 private:
  struct Lease {
    std::size_t sink;
    std::uint64_t token;
    std::vector<MessageId> ids;
  };

  store::Engine& engine() const { return *keeper_->engine(); }
  void transact(const std::function<void()>& operations);
  void operate();
  std::size_t compose(std::size_t messages, std::size_t size);
  void append_new();
  store::Receipt append(std::size_t request);
  bool may_resend(const Ledger::Request& request) const;
  void claim(std::size_t sink, std::size_t max_messages);
  void settle(const Lease& lease, Outcome outcome);
  void settle_oldest();
  void clear_dead_letters(std::size_t sink, bool deletes);
  void deliver_a_round();
  std::vector<store::MessageView> list(std::size_t sink, bool dead);

  Dice dice_;
  bool is_large_;
  Scratch scratch_;
  ManualClock clock_;
  store::Options options_;
  std::unique_ptr<store::Keeper> keeper_;
  bool has_started_ = false;

  Ledger ledger_;
  std::vector<std::function<void()>> after_commit_;
  std::deque<Lease> leases_;
  bool is_filling_ = true;  // the producers are ahead of the sinks
};

}  // namespace outbox::test
