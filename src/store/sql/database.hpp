#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "core/clock.hpp"
#include "store/sql/page.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace outbox::store {

class Shim;

struct StoreError : std::runtime_error {
  enum class Kind { other, locked, disk_full, sync_failed, damaged };
  explicit StoreError(const std::string& what, Kind error_kind = Kind::other)
      : std::runtime_error(what), kind(error_kind) {}
  Kind kind;
};

struct Blob {
  std::string_view bytes;
};

// Any column of any of our tables.
using Value = std::variant<std::monostate, std::int64_t, std::string_view, Blob>;

struct FileSizes {
  std::uint64_t database = 0;
  std::uint64_t wal = 0;
};

template <class T>
concept Integer = std::is_integral_v<T> || std::is_enum_v<T>;

// One run of a statement. Bound text, and blobs read from a row, are borrowed and not copied.
class Rows {
 public:
  template <class... Args>
  explicit Rows(sqlite3_stmt* statement, const Args&... args) : statement_(statement) {
    [[maybe_unused]] int parameter = 0;
    (bind(++parameter, args), ...);
  }
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows();

  // Moves to the next row, if any, and reads its columns in order.
  template <class... Columns>
  bool next(Columns&... columns) {
    if (!step()) return false;
    [[maybe_unused]] int column = 0;
    (read(column++, columns), ...);
    return true;
  }

 private:
  bool step();

  void bind_integer(int parameter, std::int64_t value);
  void bind(int parameter, std::string_view text);
  void bind(int parameter, Blob blob);
  void bind(int first_parameter, const std::vector<Value>& values);
  void bind(int parameter, Integer auto value) { bind_integer(parameter, static_cast<std::int64_t>(value)); }
  template <class Epoch, class Unit>
  void bind(int parameter, std::chrono::time_point<Epoch, Unit> time) {
    bind_integer(parameter, time.time_since_epoch().count());
  }

  std::int64_t read_integer(int column) const;
  void read(int column, std::string& text) const;
  void read(int column, Blob& blob) const;
  template <Integer T>
  void read(int column, T& value) const {
    value = static_cast<T>(read_integer(column));
  }
  template <class Epoch, class Unit>
  void read(int column, std::chrono::time_point<Epoch, Unit>& time) const {
    time = std::chrono::time_point<Epoch, Unit>(Unit(read_integer(column)));
  }

  sqlite3_stmt* statement_;
};

// The one connection to the database, which makes every write and every checkpoint. Failures throw StoreError.
class Database {
 public:
  static constexpr std::size_t page_size = page_bytes;

  explicit Database(const std::filesystem::path& file);
  // Empties the WAL, unless damage was found: then both files stay as they are.
  ~Database();

  // `sql` must be a literal: its address finds the prepared statement.
  template <class... Args>
  Rows query(const char* sql, const Args&... args) {
    return Rows(prepared(sql), args...);
  }
  template <class... Args>
  void run(const char* sql, const Args&... args) {
    query(sql, args...).next();
  }
  template <class... Args>
  std::int64_t number(const char* sql, const Args&... args) {
    std::int64_t value = 0;
    query(sql, args...).next(value);
    return value;
  }
  void run_script(const std::string& sql);

  // Until this is called, nothing is written to the file, not even at closing.
  void start_writing();

  bool has_written() const;
  void commit();
  void roll_back();

  std::size_t wal_pages() const { return wal_pages_; }
  // Between transactions. Copies the WAL into the database, and leaves nothing in it that could be replayed.
  void checkpoint();

  // Makes each file at least this large, with real blocks, and keeps it from shrinking below that. False if the disk
  // has no room. Free of cost when nothing has to grow.
  bool allocate(std::uint64_t database_bytes, std::uint64_t wal_bytes);
  FileSizes file_sizes() const;

  // Verifies up to `count` pages on disk, and returns the next one, if any. Start at 0 or 1.
  std::optional<std::uint64_t> check_pages(std::uint64_t first, std::size_t count);
  // The database file's pages, without what the WAL has yet to add.
  PageNumber pages_on_disk() const;
  // Throws if the page is damaged. One that nothing will ever read is blank instead.
  RawPage read_page_on_disk(PageNumber number);
  // The list gets the number of each page that is written to the database file, for as long as the caller keeps it.
  std::shared_ptr<std::vector<PageNumber>> watch_writes();
  // Expires with this object.
  std::weak_ptr<const void> lifetime() const { return shim_; }

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepared(const char* sql);
  bool is_page_unused(PageNumber number);

  std::shared_ptr<Shim> shim_;
  std::unique_ptr<sqlite3, Close> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
  std::size_t wal_pages_ = 0;
};

}  // namespace outbox::store
