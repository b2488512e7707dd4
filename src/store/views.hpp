#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/messages.hpp"
#include "core/policy/health.hpp"
#include "metrics/probes.hpp"

// What operators ask of the store, and its answers.
namespace outbox::store {

enum class State { pending, leased, retrying, delivered, dead };
inline constexpr std::array<std::string_view, 5> state_names{"pending", "leased", "retrying", "delivered", "dead"};

// Each changes in the same transaction as what it counts.
struct SinkCounters {
  std::uint64_t backlog() const { return pending + leased + retrying; }

  std::uint64_t pending = 0, leased = 0, retrying = 0, dead = 0;
  std::uint64_t backlog_bytes = 0;
  std::uint64_t chain_rows = 0;
  std::uint64_t blocked_keys = 0;
  std::uint64_t delivered_total = 0, retries_total = 0, dead_total = 0;
  std::uint64_t dropped_total = 0, summarised_total = 0, expired_leases_total = 0;
};

struct SinkStatus {
  std::string name;
  std::string_view state;
  SinkCounters counters;
  SinkHealth health;
  Duration oldest_age{};
  Duration backoff{};  // until the next attempt may start
  Histogram delivery_seconds{delivery_seconds_bounds};
};

enum class StorageState { ok, cleaning, urgent_only, full, failing };
inline constexpr std::array<std::string_view, 5> storage_state_names{"ok", "cleaning", "urgent_only", "full",
                                                                     "failing"};

// Damage that the store has recovered from.
struct Incident {
  WallTime at;
  std::string cause, set_aside;
  std::uint64_t recovered_messages = 0, lost_messages = 0;
};

struct Status {
  StorageState state = StorageState::ok;
  std::string failure;  // why some or all messages cannot be stored just now; empty if they can
  std::uint64_t used_bytes = 0, max_bytes = 0, capacity_bytes = 0, reusable_bytes = 0;
  std::uint64_t database_bytes = 0, wal_bytes = 0, free_disk_bytes = 0;
  double growth_bytes_per_second = 0;  // of what cannot be given up
  std::optional<double> seconds_until_full;
  std::uint64_t early_evictions = 0;
  bool was_recovered = false;  // since this process started
  std::vector<Incident> incidents;
  std::vector<std::pair<std::string, double>> jobs;  // the long calls under way, and how far each is
  std::uint64_t dedupe_keys = 0;
  Duration dedupe_window{};
  CommitProbe commits;
  std::vector<SinkStatus> sinks;
};

// Where one message stands with one sink.
struct Standing {
  std::string sink;
  State state = State::delivered;
  std::uint32_t attempts = 0;
  std::string error;
  // "turn", "backoff", "ordering_key", "receiver" or the state of the sink; empty once settled.
  std::string_view waiting_for;
  Duration next_attempt_in{};
  std::string dead_class;
  WallTime died_at;
  bool blocks_key = false;
};

struct MessageView {
  MessageId id;
  Messages content;  // this one message, or none if it is corrupt
  std::vector<Standing> standings;
};

struct Filter {
  bool dead = false;  // dead letters, or else the backlog
  std::optional<State> state;
  std::string topic;
  std::string dead_class;
  WallTime died_since = WallTime::min();
  bool skips_leased = false;
};

// Which of a sink's delivered messages to send again, by when they were received.
struct Replay {
  WallTime since, until;
  std::string topic;
  std::uint64_t number = 0;  // not 0, and unlike any other replay's
};

// The ordering keys that a move has found in flight, and so leaves behind in its later steps too.
using HeldKeys = std::set<std::uint64_t>;

// Belongs to the store thread.
struct JobProgress {
  void note_left(std::uint64_t left) {
    most_left = std::max(most_left, left);
    fraction = std::max(fraction, 1 - static_cast<double>(left) / static_cast<double>(most_left + 1));
  }

  double fraction = 0;
  std::uint64_t most_left = 0;
};

// How far a check of the whole store has come.
struct Verification {
  std::optional<std::uint64_t> next_page = 1;
  Position next = 0;
  double progress = 0;
  bool is_done = false;
  std::uint64_t pages = 0, messages = 0, corrupt_messages = 0, repaired_counters = 0;
};

// One bounded step through a sink's messages. `next` is where the following step starts, if there is more.
struct Page {
  static constexpr std::size_t bytes_max = 8 * MiB;

  std::vector<MessageView> messages;
  std::size_t bytes = 0;  // of payloads, keys and attributes
  std::optional<Position> next;
};

struct Change {
  // Adds a later step.
  Change& operator+=(const Change& step) {
    changed += step.changed;
    corrupt_skipped += step.corrupt_skipped;
    dead += step.dead;
    left += step.left;
    missing.insert(missing.end(), step.missing.begin(), step.missing.end());
    next = step.next;
    return *this;
  }

  std::uint64_t changed = 0;
  std::uint64_t corrupt_skipped = 0;
  std::uint64_t dead = 0, left = 0;  // when clearing a sink: the dead letters taken, and the messages in flight
  std::vector<MessageId> missing;
  std::optional<Position> next;
};

}  // namespace outbox::store
