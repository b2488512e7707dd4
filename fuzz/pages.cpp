// Salvage's reader of SQLite's pages. The input is a digit for the kind of table, a digit for the number of columns,
// and bytes, which are tried both as a damaged page and as the values of a row that SQLite itself writes.
#include <algorithm>

#include <sqlite3.h>

#include "core/hash.hpp"
#include "fuzz/target.hpp"
#include "store/recovery/cells.hpp"

namespace outbox::fuzz {
namespace {

using namespace store;

CheckedPage page_of(std::string_view bytes) {
  CheckedPage page{.is_intact = true};
  std::ranges::copy(bytes.substr(0, page_bytes), page.bytes.begin());
  return page;
}

void check_any_page(const CheckedPage& page, Shape shape) {
  const auto carved = carved_cells(page.bytes, shape);
  for (const Cell& cell : listed_cells(page.bytes, shape))
    invariant(std::ranges::binary_search(carved, cell.offset, {}, &Cell::offset), "carving finds each listed row");
  children_of(page.bytes);
  for (const Cell& cell : carved) {
    invariant(cell.local.begin() > page.bytes.data() && cell.local.end() <= &page.bytes[usable_page_bytes],
              "a row starts within its page");
    int pages_left = 3;
    const StoredRow row(cell, [&](PageNumber) { return pages_left-- > 0 ? page : CheckedPage{}; });
    invariant(row.values.size() == shape.columns, "a row has its table's columns");
  }
}

// A database whose second page holds the one row.
std::string write_row(bool has_rowid, std::int64_t number, std::string_view text, std::string_view blob) {
  sqlite3* connection = nullptr;
  sqlite3_open(":memory:", &connection);
  int reserved = checksum_bytes;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_RESERVE_BYTES, &reserved);
  const auto* create = has_rowid ? "CREATE TABLE t(a, b, c)" : "CREATE TABLE t(a PRIMARY KEY, b, c) WITHOUT ROWID";
  sqlite3_exec(connection, create, nullptr, nullptr, nullptr);
  sqlite3_stmt* insert = nullptr;
  sqlite3_prepare_v2(connection, "INSERT INTO t VALUES(?, ?, ?)", -1, &insert, nullptr);
  sqlite3_bind_int64(insert, 1, number);
  sqlite3_bind_text64(insert, 2, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
  sqlite3_bind_blob64(insert, 3, blob.data(), blob.size(), SQLITE_STATIC);
  invariant(sqlite3_step(insert) == SQLITE_DONE, "SQLite stores the row");
  sqlite3_finalize(insert);
  sqlite3_int64 size = 0;
  unsigned char* bytes = sqlite3_serialize(connection, "main", &size, 0);
  std::string file(reinterpret_cast<const char*>(bytes), size);
  sqlite3_free(bytes);
  sqlite3_close(connection);
  return file;
}

void check_written_row(std::string_view text, Shape shape) {
  const auto noise = hash64(text);
  const std::int64_t number = static_cast<std::int64_t>(noise) >> (noise % 64);
  std::string blob(text);
  blob.resize(noise / 64 % (3 * page_bytes), 'x');
  const std::string file = write_row(shape.has_rowid, number, text, blob);
  const auto read_page = [&](PageNumber page) { return page_of(std::string_view(file).substr(offset_of_page(page))); };
  const CheckedPage root = read_page(2);
  const auto cells = listed_cells(root.bytes, shape);
  invariant(cells.size() == 1, "the row that SQLite wrote is found");
  const StoredRow row(cells[0], read_page);
  invariant(row.has_intact_overflow && row.integer(0) == number && row.bytes(1) == text && row.bytes(2) == blob,
            "the row reads as SQLite wrote it");
}

}  // namespace

void try_input(std::string_view input) {
  const bool has_rowid = take_choice(input, 2) == 0;
  const std::size_t columns = 1 + take_choice(input, 8);
  check_any_page(page_of(input), {has_rowid, columns});
  check_written_row(input, {has_rowid, 3});
}

}  // namespace outbox::fuzz
