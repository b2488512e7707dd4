#pragma once

#include <atomic>

namespace outbox::test {

// While one exists, the SQLite databases that this process opens write and sync through it.
class FaultyDisk {
 public:
  FaultyDisk();
  ~FaultyDisk();

  // From now on each sync waits for `pass_one_sync` or `release_syncs`.
  void hold_syncs() { syncs_allowed = syncs_begun.load(); }
  bool is_holding_a_sync() const { return syncs_begun > syncs_allowed; }
  void pass_one_sync() { ++syncs_allowed; }
  void release_syncs() { syncs_allowed = unlimited; }

  // Makes the connections that open from now on commit without a sync, whatever they ask for.
  static void sabotage_synchronous();

  static constexpr long unlimited = 1L << 60;
  std::atomic<long> syncs_begun = 0, syncs_allowed = unlimited;
  std::atomic<bool> has_unsynced_writes = false;
  std::atomic<bool> fails_syncs = false;
  std::atomic<int> write_result = 0;  // an SQLite error, or 0 to write
};

}  // namespace outbox::test
