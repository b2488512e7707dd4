#include <bitset>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sqlite3.h>

#include "power_cut/workload.hpp"
#include "store/log/segment.hpp"

namespace outbox::test {
namespace {

struct Tally {
  std::size_t stores = 0, cuts = 0, kills = 0, acknowledged = 0;
  std::array<std::size_t, activity_names.size()> cuts_during{};
};

bool is_start(Activity activity) { return activity == Activity::first_start || activity == Activity::recovery; }

// The life of one store, from before its first start, through some power cuts, to the delivery of all that it holds.
// Each cut is aimed at an activity, as chance alone would seldom hit the short ones.
class History {
 public:
  History(std::uint64_t seed, Tally& tally) : dice_(~seed), workload_(seed, seed % 8 == 0), tally_(tally) {
    current = this;
    sqlite3_auto_extension(reinterpret_cast<void (*)()>(watch_rows));
    workload_.on_step = [this] {
      busy_with_.reset();
      if (dice_.one_in(10)) older_notes_ = read_notes();
    };
    workload_.on_activity = [this](Activity activity) { enter(activity); };
  }

  void run(std::size_t cuts) {
    const auto last = tally_.cuts + cuts;
    for (Activity aim = dice_.one_in(4) ? Activity::ingest : Activity::first_start; tally_.cuts < last;) {
      live_until_stopped(aim);
      const bool is_kill = dice_.one_in(left_an_append_unsynced_ ? 2 : 12);
      is_kill ? kill() : cut_power();
      aim = next_aim(is_kill);
    }
    workload_.deliver_everything();
    ++tally_.stores;
    tally_.acknowledged += workload_.ledger().acknowledged();
  }

  bool loses_notes = false;

 private:
  static inline History* current = nullptr;

  Activity next_aim(bool follows_kill) {
    if (!has_started_) return dice_.one_in(2) ? Activity::first_start : Activity::ingest;
    if (follows_kill) return dice_.one_in(4) ? Activity::recovery : Activity::duplicate_after_kill;
    const auto any = static_cast<Activity>(dice_.below(activity_names.size()));
    return any == Activity::first_start            ? Activity::recovery
           : any == Activity::duplicate_after_kill ? Activity::ingest
                                                   : any;
  }

  void live_until_stopped(Activity aim) {
    aim_ = aim;
    calls_left_.reset();
    left_an_append_unsynced_ = false;
    set_armed(true);
    try {
      workload_.start();
      has_started_ = true;
      if (!disk_.is_stopped() && !is_start(aim)) work();
    } catch (const store::StoreError& error) {
      require(disk_.is_stopped() && error.kind != store::StoreError::Kind::damaged,
              fmt::format("the store fails: {}", error.what()));
    }
    if (!disk_.is_stopped()) stopped_during_ = busy_with_;
    workload_.end_abruptly(disk_);
    set_armed(false);
  }

  void work() {
    // A duplicate may be answered without a write, so nothing must come between that could sync its original.
    if (aim_ == Activity::duplicate_after_kill) {
      if (workload_.resend_what_is_in_doubt()) enter(aim_);
      return;
    }
    set_armed(false);
    workload_.audit();
    set_armed(true);
    if (dice_.one_in(2)) workload_.resend_what_is_in_doubt();
    const bool is_on_demand = aim_ == Activity::vacuum || aim_ == Activity::shrinking || aim_ == Activity::shutdown;
    const auto steps_before_aiming = dice_.below(12);
    for (std::size_t step = 0; step < (is_on_demand ? 20 : 150) && !disk_.is_stopped(); ++step) {
      is_aiming_ = step >= steps_before_aiming || aim_ == Activity::growth;
      workload_.step();
    }
    if (disk_.is_stopped() || !is_on_demand) return;
    if (aim_ != Activity::shutdown) return workload_.empty_and_vacuum();
    busy_with_.reset();
    enter(aim_);
    workload_.stop();
  }

  void enter(Activity activity) {
    busy_with_.set(static_cast<std::size_t>(activity));
    if (activity != aim_ || calls_left_ || !(is_aiming_ || is_start(activity))) return;
    // Most is at stake just before a sync.
    syncs_left_ = is_start(activity) ? dice_.below(has_started_ ? 3 : 8) : 0;
    calls_left_ = dice_.one_in(2) ? SIZE_MAX : dice_.below(2 << dice_.below(has_started_ ? 5 : 7));
  }

  void set_armed(bool is_armed) {
    is_aiming_ = false;
    disk_.set_script(is_armed ? [this](const Disk::Call& call) { return decide(call); } : Disk::Script());
  }

  Disk::Fate decide(const Disk::Call& call) {
    using Kind = Disk::Call::Kind;
    if (!call.is_change()) return Disk::Fate::pass;
    if (calls_left_ && ((*calls_left_)-- == 0 || (call.kind == Kind::sync && syncs_left_-- == 0))) {
      stopped_during_ = busy_with_;
      left_an_append_unsynced_ = call.kind == Kind::sync && busy_with_[static_cast<std::size_t>(Activity::ingest)];
      return Disk::Fate::stop;
    }
    if (!call.is_on_database || !workload_.is_started()) return Disk::Fate::pass;
    if (call.growth != 0) enter(call.growth > 0 ? Activity::growth : Activity::shrinking);
    if (call.kind == Kind::write) enter(Activity::checkpoint);
    return Disk::Fate::pass;
  }

  // Only cleanup deletes from a segment older than the newest, and only repacking writes to one.
  static int watch_rows(sqlite3* connection, char** /*error*/, const sqlite3_api_routines* /*api*/) {
    current->newest_segment_ = 0;
    const auto note = [](void*, int change, const char*, const char* table, sqlite3_int64 position) {
      if (std::string_view(table) != "part") return;
      const auto segment = store::segment_of(position);
      if (segment < current->newest_segment_) {
        current->enter(change == SQLITE_DELETE ? Activity::cleanup : Activity::repacking);
      } else if (change == SQLITE_INSERT) {
        current->newest_segment_ = segment;
      }
    };
    sqlite3_update_hook(connection, note, nullptr);
    return SQLITE_OK;
  }

  std::string read_notes() const { return std::filesystem::exists(notes_file_) ? read_file(notes_file_) : ""; }

  // They are written past SQLite and never synced, so each sector may be from any earlier time.
  void tear_notes() {
    constexpr std::size_t sector = 512;
    const std::string newest = read_notes();
    std::string found = older_notes_;
    if (dice_.one_in(2)) found.resize(newest.size());
    for (std::size_t at = 0; at < std::min(found.size(), newest.size()); at += sector) {
      if (dice_.one_in(2)) found.replace(at, sector, newest, at, sector);
    }
    File(notes_file_, O_WRONLY | O_CREAT | O_TRUNC).write(found);
  }

  void kill() {
    disk_.resume_after_kill();
    ++tally_.kills;
  }

  void cut_power() {
    disk_.resume_after_power_cut(dice_);
    if (dice_.one_in(2)) tear_notes();
    if (loses_notes) std::filesystem::remove(notes_file_);
    ++tally_.cuts;
    for (std::size_t i = 0; i < stopped_during_.size(); ++i) tally_.cuts_during[i] += stopped_during_[i] ? 1 : 0;
    workload_.check_file();
  }

  Dice dice_;
  Disk disk_;
  Workload workload_;
  Tally& tally_;
  const std::filesystem::path notes_file_ = store::Notes::path_for(workload_.file());
  std::string older_notes_;
  bool has_started_ = false;

  Activity aim_{};
  bool is_aiming_ = false;
  bool left_an_append_unsynced_ = false;
  std::optional<std::size_t> calls_left_;
  std::size_t syncs_left_ = 0;
  std::bitset<activity_names.size()> busy_with_, stopped_during_;
  store::SegmentId newest_segment_ = 0;
};

constexpr std::size_t cuts_per_store = 15;

TEST(PowerCut, LosesNothingAcknowledgedAndInventsNothing) {
  const auto cuts = setting("OUTBOX_POWER_CUTS", is_sanitized ? 30 : 300);
  Tally tally;
  for (auto seed = setting("OUTBOX_POWER_CUT_SEED", 1); tally.cuts < cuts; ++seed) {
    try {
      History(seed, tally).run(std::min(cuts_per_store, cuts - tally.cuts));
    } catch (const std::exception& error) {
      FAIL() << error.what() << "; repeat with OUTBOX_POWER_CUT_SEED=" << seed
             << " OUTBOX_POWER_CUTS=" << cuts_per_store;
    }
  }
  fmt::print("{} power cuts and {} kills in {} stores that acknowledged {} messages\n", tally.cuts, tally.kills,
             tally.stores, tally.acknowledged);
  for (std::size_t i = 0; i < activity_names.size(); ++i) {
    fmt::print("{:>8} during {}\n", tally.cuts_during[i], activity_names[i]);
    EXPECT_GE(tally.cuts_during[i], cuts / 100) << activity_names[i];
  }
}

void start_until_stopped(Workload& workload, Disk& disk, const std::function<bool(Disk::Call::Kind)>& stops_at) {
  disk.set_script([&](const Disk::Call& call) { return stops_at(call.kind) ? Disk::Fate::stop : Disk::Fate::pass; });
  EXPECT_THROW(workload.start(), store::StoreError);
  disk.set_script({});
  workload.end_abruptly(disk);
}

// The first start alone uses a rollback journal. If a cut undoes its removal, and the start that then plays it back is
// killed, the journal is spent only in the page cache. A later cut must not bring it back to empty the store.
TEST(PowerCut, DoesNotReviveTheJournalOfTheFirstStart) {
  using Kind = Disk::Call::Kind;
  for (std::uint64_t seed = 1; seed <= (is_sanitized ? 10 : 60); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Disk disk;
    Workload workload(seed, false);
    start_until_stopped(workload, disk, [has_removed = false](Kind kind) mutable {
      has_removed |= kind == Kind::remove;
      return has_removed && kind == Kind::sync;
    });
    disk.resume_after_power_cut(dice);
    start_until_stopped(workload, disk, [syncs = 0](Kind kind) mutable { return kind == Kind::sync && ++syncs == 3; });
    disk.resume_after_kill();
    workload.start();
    workload.check_acceptance();
    workload.end_abruptly(disk);
    disk.resume_after_power_cut(dice);
    ASSERT_NO_THROW(workload.deliver_everything());
  }
}

TEST(PowerCut, CatchesAStoreThatSyncsOnlyAtCheckpoints) {
  std::vector<std::string> findings;
  for (std::uint64_t seed = 1; seed <= 24; ++seed) {
    Tally tally;
    History history(seed, tally);
    Disk::weaken_syncs();
    // With them the store reports the loss itself, and it is the ledger that must.
    history.loses_notes = true;
    try {
      history.run(3 * cuts_per_store);
      ADD_FAILURE() << "nothing was noticed with seed " << seed;
    } catch (const BrokenPromise& broken) {
      findings.emplace_back(broken.what());
    }
  }
  EXPECT_THAT(findings, testing::Contains("a stored message is lost"));
}

}  // namespace
}  // namespace outbox::test
