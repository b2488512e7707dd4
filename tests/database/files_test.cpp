#include <csignal>

#include <gmock/gmock.h>
#include <sqlite3.h>
#include <sys/resource.h>

#include "core/refusal.hpp"
#include "core/units.hpp"
#include "store/recovery/backup.hpp"
#include "support/scratch.hpp"

namespace outbox::store {
namespace {

namespace fs = std::filesystem;

const auto throws_damaged = testing::Throws<StoreError>(testing::Field(&StoreError::kind, StoreError::Kind::damaged));

// While one exists, no file of this process grows past `bytes`.
class SizeLimit {
 public:
  explicit SizeLimit(rlim_t bytes) {
    std::signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit lower{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &lower);
  }
  ~SizeLimit() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

class Files : public testing::Test {
 protected:
  Files() {
    open(file);
    database->run_script("CREATE TABLE t(id INTEGER PRIMARY KEY, body)");
  }

  void open(const std::string& path) {
    database.emplace(path);
    database->start_writing();
  }
  void add(int rows) {
    database->run(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
        "INSERT INTO t SELECT NULL, randomblob(3000) FROM n",
        rows);
  }
  std::int64_t rows() { return database->number("SELECT count(hex(body)) FROM t"); }
  // The files as a kill would leave them.
  std::string snapshot() {
    const auto copy = scratch / "killed.db";
    for (const char* suffix : {"", "-wal"}) fs::copy_file(file + suffix, copy + suffix);
    return copy;
  }
  void check_all_pages() {
    for (std::optional<std::uint64_t> next = 0; next;) next = database->check_pages(*next, 7);
  }
  static void overwrite(const std::string& path, std::uint64_t offset, const std::string& bytes) {
    File(path, O_WRONLY).write_at(static_cast<off_t>(offset), bytes);
  }

  const test::Scratch scratch;
  const std::string file = scratch / "outbox.db";
  std::optional<Database> database;
};

TEST_F(Files, CommitsInTheWalSurviveAKillEvenIfTheyOutgrewTheCache) {
  database->run_script("PRAGMA cache_size = 10; BEGIN");
  add(300);
  database->run_script("UPDATE t SET body = randomblob(3000); COMMIT; BEGIN");
  add(100);
  database->roll_back();
  add(5);
  open(snapshot());
  EXPECT_EQ(rows(), 305);
  database->checkpoint();
  EXPECT_NO_THROW(check_all_pages());
}

TEST_F(Files, PlainSqliteMayCheckpointAKilledAgentsWal) {
  add(50);
  const auto copy = snapshot();
  sqlite3* plain = nullptr;
  sqlite3_open(copy.c_str(), &plain);
  EXPECT_EQ(sqlite3_exec(plain, "SELECT * FROM t", nullptr, nullptr, nullptr), SQLITE_OK);
  sqlite3_close(plain);
  ASSERT_FALSE(fs::exists(copy + "-wal"));
  open(copy);
  EXPECT_EQ(rows(), 50);
  EXPECT_NO_THROW(check_all_pages());
}

TEST_F(Files, AFlippedZeroedOrMisplacedPageIsDamage) {
  add(20);
  database.reset();
  const auto intact = read_file(file);
  for (const auto& bytes : {std::string("x"), std::string(page_bytes, '\0'), intact.substr(offset_of_page(9), 4096)}) {
    overwrite(file, offset_of_page(10), bytes);
    open(file);
    EXPECT_THAT([&] { rows(); }, throws_damaged);
    EXPECT_THAT([&] { check_all_pages(); }, throws_damaged);
    database.reset();
  }
}

TEST_F(Files, ADamagedFrameIsNotCopiedIntoTheDatabase) {
  add(20);
  overwrite(file + "-wal", wal::offset_of_frame(database->wal_pages() - 1) + 99, "damage");
  EXPECT_THAT([&] { database->checkpoint(); }, throws_damaged);
}

TEST_F(Files, FreeAndUnwrittenPagesAreNoDamage) {
  ASSERT_TRUE(database->allocate(1 * MiB, 0));
  add(20);
  database->run("DELETE FROM t");
  database.reset();
  overwrite(file, offset_of_page(10), "damage");
  open(file);
  EXPECT_NO_THROW(check_all_pages());
  add(40);
  EXPECT_EQ(rows(), 40);
}

TEST_F(Files, KeepTheirRoomUntilTheFloorIsLowered) {
  database->run_script("PRAGMA journal_size_limit = 0; BEGIN");
  add(10);
  ASSERT_TRUE(database->allocate(2 * MiB, 1 * MiB));
  database->commit();
  open(file);
  add(1);
  database->checkpoint();
  EXPECT_EQ(database->file_sizes().database, 2 * MiB);
  EXPECT_EQ(database->file_sizes().wal, 1 * MiB);
  EXPECT_GE(File(file, O_RDONLY).status().st_blocks * 512, 2 * MiB);
  EXPECT_LT(database->number("PRAGMA page_count"), 20);

  database->run_script("PRAGMA journal_size_limit = 0");
  ASSERT_TRUE(database->allocate(1 * MiB, 64 * KiB));
  add(1);
  database->checkpoint();
  EXPECT_EQ(fs::file_size(file), 1 * MiB);
  EXPECT_EQ(fs::file_size(file + "-wal"), 64 * KiB);
  EXPECT_EQ(rows(), 12);
}

TEST_F(Files, SayWhenThereIsNoRoom) {
  const SizeLimit limit(1 * MiB);
  EXPECT_FALSE(database->allocate(2 * MiB, 0));
  EXPECT_FALSE(database->allocate(0, 2 * MiB));
  add(1);
  EXPECT_EQ(rows(), 1);
}

TEST_F(Files, ACheckpointLeavesNothingToReplay) {
  for (int commit = 0; commit < 10; ++commit) add(1);
  database->checkpoint();
  const auto copy = snapshot();
  overwrite(copy + "-wal", wal::offset_of_frame(12) + 99, "damage");
  open(copy);
  EXPECT_EQ(rows(), 10);
}

TEST_F(Files, ABackupKeepsUpWithWritesAndHoldsTheLast) {
  add(1500);
  database->checkpoint();
  const auto path = scratch / "backup.db";
  Backup backup(*database, path);
  int steps = 0;
  for (; !backup.step(); ++steps) {
    EXPECT_FALSE(fs::exists(path));
    database->run("DELETE FROM t WHERE id % 50 = ?", steps);
    add(400);
    if (steps % 2 == 0) database->checkpoint();
  }
  EXPECT_GT(steps, 3);
  EXPECT_EQ(backup.progress(), 1);
  EXPECT_EQ(backup.bytes(), fs::file_size(path));
  EXPECT_EQ(fs::status(path).permissions(), fs::perms(0600));
  const auto expected = rows();
  open(path);
  EXPECT_EQ(rows(), expected);
  EXPECT_NO_THROW(check_all_pages());
  std::string verdict;
  database->query("PRAGMA integrity_check").next(verdict);
  EXPECT_EQ(verdict, "ok");
}

TEST_F(Files, ABackupThatFailsLeavesNothingBehind) {
  add(600);
  database->checkpoint();
  EXPECT_THROW(Backup(*database, file), Refusal);
  EXPECT_THROW(Backup(*database, scratch / "missing/backup.db"), Refusal);
  const test::Scratch target;
  {
    Backup backup(*database, target / "backup.db");
    EXPECT_FALSE(backup.step());
    const SizeLimit limit(1 * MiB);
    EXPECT_THROW(backup.step(), Refusal);
    open(file);
    EXPECT_THROW(backup.step(), Refusal);
  }
  EXPECT_TRUE(fs::is_empty(target.path()));
  EXPECT_EQ(rows(), 600);
}

}  // namespace
}  // namespace outbox::store
