#include "store/sql/database.hpp"

#include <system_error>

#include <sqlite3.h>

#include "core/invariant.hpp"

namespace outbox::store {
namespace {

void check(sqlite3* connection, int result) {
  if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
  const int primary = result & 0xFF;
  std::string what = sqlite3_errmsg(connection);
  if (const int cause = sqlite3_system_errno(connection);
      cause != 0 && (primary == SQLITE_IOERR || primary == SQLITE_CANTOPEN)) {
    what += ": " + std::generic_category().message(cause);
  }
  using Kind = StoreError::Kind;
  if (result == SQLITE_IOERR_FSYNC || result == SQLITE_IOERR_DIR_FSYNC) throw StoreError(what, Kind::sync_failed);
  throw StoreError(what, primary == SQLITE_FULL   ? Kind::disk_full
                         : primary == SQLITE_BUSY ? Kind::locked
                                                  : Kind::other);
}

void check(sqlite3_stmt* statement, int result) { check(sqlite3_db_handle(statement), result); }

// SQLite would bind a null pointer as NULL, not as an empty value.
const char* data_of(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

Rows::~Rows() { sqlite3_reset(statement_); }

bool Rows::step() {
  const int result = sqlite3_step(statement_);
  check(statement_, result);
  return result == SQLITE_ROW;
}

void Rows::bind_integer(int parameter, std::int64_t value) {
  check(statement_, sqlite3_bind_int64(statement_, parameter, value));
}

void Rows::bind(int parameter, std::string_view text) {
  check(statement_, sqlite3_bind_text64(statement_, parameter, data_of(text), text.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void Rows::bind(int parameter, Blob blob) {
  check(statement_, sqlite3_bind_blob64(statement_, parameter, data_of(blob.bytes), blob.bytes.size(), SQLITE_STATIC));
}

std::int64_t Rows::read_integer(int column) const { return sqlite3_column_int64(statement_, column); }

void Rows::read(int column, Blob& blob) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  blob.bytes = {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Rows::read(int column, std::string& text) const {
  Blob blob;
  read(column, blob);
  text = blob.bytes;
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const std::filesystem::path& file) {
  sqlite3* connection = nullptr;
  constexpr int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE;
  const int result = sqlite3_open_v2(file.c_str(), &connection, flags, nullptr);
  connection_.reset(connection);
  check(connection, result);
  if (sqlite3_db_readonly(connection, "main") == 1) throw StoreError("the file is read-only");
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  // Keeps a second agent out, and does without the shared-memory file, which a full disk could not hold.
  run_script("PRAGMA locking_mode = EXCLUSIVE");
}

void Database::start_writing() {
  sqlite3* connection = connection_.get();
  run_script("PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL; PRAGMA secure_delete = FAST");
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
  // A WAL that keeps its blocks syncs faster, and can still be written when the disk is full.
  int persist = 1;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
  // Replaces the automatic checkpoint, which would run before the commit's replies could go out.
  const auto note_size = [](void* pages, sqlite3*, const char*, int wal_pages) {
    *static_cast<std::size_t*>(pages) = wal_pages;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(connection, note_size, &wal_pages_);
}

sqlite3_stmt* Database::prepared(const char* sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* made = nullptr;
    check(connection_.get(), sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &made, nullptr));
    statement.reset(made);
  }
  invariant(sqlite3_stmt_busy(statement.get()) == 0, "a statement runs once at a time");
  return statement.get();
}

void Database::run_script(const std::string& sql) {
  check(connection_.get(), sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

bool Database::has_written() const { return sqlite3_txn_state(connection_.get(), nullptr) == SQLITE_TXN_WRITE; }

void Database::commit() {
  // Writes to a deleted file succeed, but no restart would find them.
  int moved = 0;
  if (has_written()) sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  if (moved != 0) throw StoreError("the database file was moved or deleted while in use");
  run("COMMIT");
}

void Database::roll_back() {
  // Some errors end the transaction by themselves.
  if (sqlite3_get_autocommit(connection_.get()) == 0) run("ROLLBACK");
}

void Database::checkpoint() {
  check(connection_.get(),
        sqlite3_wal_checkpoint_v2(connection_.get(), "main", SQLITE_CHECKPOINT_PASSIVE, nullptr, nullptr));
  wal_pages_ = 0;
}

}  // namespace outbox::store
