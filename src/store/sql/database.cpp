#include "store/sql/database.hpp"

#include <system_error>

#include <fmt/core.h>

#include "core/invariant.hpp"
#include "store/sql/shim.hpp"

namespace outbox::store {
namespace {

Shim& shim_of(sqlite3* connection) {
  sqlite3_vfs* vfs = nullptr;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_VFS_POINTER, static_cast<void*>(&vfs));
  return *static_cast<Shim*>(vfs->pAppData);
}

[[noreturn]] void throw_damaged(PageChecks& checks, const char* otherwise) {
  checks.found_damage = true;
  throw StoreError(checks.last_failed == 0 ? otherwise : fmt::format("page {} fails its checksum", checks.last_failed),
                   StoreError::Kind::damaged);
}

void check(sqlite3* connection, int result) {
  if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
  const int primary = result & 0xFF;
  std::string what = sqlite3_errcode(connection) == result ? sqlite3_errmsg(connection) : sqlite3_errstr(result);
  if (primary == SQLITE_CORRUPT || primary == SQLITE_NOTADB || result == SQLITE_IOERR_DATA ||
      result == SQLITE_IOERR_CORRUPTFS) {
    throw_damaged(shim_of(connection).checks, what.c_str());
  }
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

void Rows::bind(int first_parameter, const std::vector<Value>& values) {
  for (int parameter = first_parameter; const Value& value : values) {
    const auto bind_one = [&]<class T>(const T& each) {
      if constexpr (std::is_same_v<T, std::monostate>) {
        check(statement_, sqlite3_bind_null(statement_, parameter));
      } else {
        bind(parameter, each);
      }
    };
    std::visit(bind_one, value);
    ++parameter;
  }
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

Database::Database(const std::filesystem::path& file) : shim_(std::make_shared<Shim>()) {
  sqlite3* connection = nullptr;
  constexpr int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE;
  const int result = shim_->open(file.c_str(), &connection, flags);
  connection_.reset(connection);
  check(connection, result);
  if (sqlite3_db_readonly(connection, "main") == 1) throw StoreError("the file is read-only");
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  // Keeps a second agent out, and does without the shared-memory file, which a full disk could not hold.
  run_script("PRAGMA locking_mode = EXCLUSIVE");
}

Database::~Database() {
  if (shim_->checks.is_identifying || shim_->checks.found_damage) return;
  try {
    roll_back();
    checkpoint();
    // The WAL must be empty for good before the file says that it has none.
    if (shim_->wal.lower && shim_->wal.sync() == SQLITE_OK) shim_->main.mark(file_header::closed_mark);
  } catch (const StoreError&) {  // NOLINT(bugprone-empty-catch): the next start finds it all in the WAL.
  }
}

void Database::start_writing() {
  sqlite3* connection = connection_.get();
  const bool is_new = number("PRAGMA page_count") == 0;
  if (shim_->checks.first_page_failed) throw_damaged(shim_->checks, "page 1 fails its checksum");
  shim_->checks.is_identifying = false;
  if (is_new) {
    run_script(fmt::format("PRAGMA page_size = {}", page_size));
    int reserved = checksum_bytes;
    sqlite3_file_control(connection, "main", SQLITE_FCNTL_RESERVE_BYTES, &reserved);
    run_script("PRAGMA auto_vacuum = INCREMENTAL");
  } else {
    // Even if it looks open already: that may be in the page cache alone.
    check(connection, shim_->main.mark(file_header::open_mark));
    check(connection, shim_->main.sync());
  }
  run_script("PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL; PRAGMA secure_delete = FAST");
  // Reading opens the WAL, which `allocate` needs.
  number("PRAGMA page_count");
  // A first start that was killed can leave a journal that is spent only in the page cache. After a power cut it would
  // roll the file back to nothing. The WAL's first sync covers the directory.
  if (shim_->main.lower) {
    check(connection, shim_->remove(sqlite3_filename_journal(sqlite3_db_filename(connection, "main"))));
  }
  // Room that an earlier start took is not given up unasked: the disk may have filled since.
  allocate(file_sizes().database, file_sizes().wal);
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
        sqlite3_wal_checkpoint_v2(connection_.get(), "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr));
  wal_pages_ = 0;
}

bool Database::allocate(std::uint64_t database_bytes, std::uint64_t wal_bytes) {
  const bool wal_has_room = shim_->wal.allocate(wal_bytes);
  return shim_->main.allocate(database_bytes) && wal_has_room;
}

FileSizes Database::file_sizes() const { return {shim_->main.size_on_disk(), shim_->wal.size_on_disk()}; }

std::optional<std::uint64_t> Database::check_pages(std::uint64_t first, std::size_t count) {
  auto next = std::max<std::uint64_t>(first, 1);
  for (; count > 0 && next <= pages_on_disk(); --count) read_page_on_disk(next++);
  return next <= pages_on_disk() ? std::optional(next) : std::nullopt;
}

PageNumber Database::pages_on_disk() const { return shim_->main.pages(); }

RawPage Database::read_page_on_disk(PageNumber number) {
  RawPage page;
  const int result = shim_->main.read(page.data(), page.size(), offset_of_page(number));
  if (result == SQLITE_IOERR_DATA && is_page_unused(number)) {
    shim_->checks.last_failed = 0;
    page = {};
    stamp_page(page.data(), number);
  } else {
    check(connection_.get(), result);
  }
  return page;
}

// Whether the page is free, or has a newer version in the WAL.
bool Database::is_page_unused(PageNumber number) {
  for (std::size_t frame = 0; frame < wal_pages_; ++frame) {
    std::array<char, sizeof number> stored{};
    check(connection_.get(), shim_->wal.read_raw(stored.data(), stored.size(), wal::offset_of_frame(frame)));
    if (big_endian(stored.data()) == number) return true;
  }
  if (number == lock_page) return true;
  if (number == 1 || number == pointer_map::page_for(number)) return false;
  return pointer_map::entry(read_page_on_disk(pointer_map::page_for(number)), number).use == pointer_map::Use::free;
}

std::shared_ptr<std::vector<PageNumber>> Database::watch_writes() {
  auto& watchers = shim_->main.watchers;
  std::erase_if(watchers, [](const auto& watcher) { return watcher.expired(); });
  auto written = std::make_shared<std::vector<PageNumber>>();
  watchers.push_back(written);
  return written;
}

}  // namespace outbox::store
