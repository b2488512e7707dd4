#pragma once

#include <functional>
#include <span>

#include "store/recovery/image.hpp"
#include "store/sql/database.hpp"

// Reads rows out of SQLite's b-tree pages. No bytes are assumed to be what they should be.
namespace outbox::store {

// What the rows of one table or index look like.
struct Shape {
  bool has_rowid = true;
  std::size_t columns = 0;
};

// Where a row begins in a page.
struct Cell {
  std::size_t offset = 0;
  std::int64_t rowid = 0;
  std::uint64_t record_bytes = 0;
  std::string_view local;  // the start of the record, in the page
  PageNumber overflow = 0;
};

// Nothing unless the bytes at `offset` can be such a row.
std::optional<Cell> cell_at(const RawPage& page, std::size_t offset, Shape shape);
// The rows that an intact page lists. None if it is a page of another kind.
std::vector<Cell> listed_cells(const RawPage& page, Shape shape);
// All that looks like a row anywhere in a damaged page, deleted rows perhaps among them.
std::vector<Cell> carved_cells(const RawPage& page, Shape shape);
bool is_tree_page(const RawPage& page, Shape shape);
std::vector<PageNumber> children_of(const RawPage& page);

class StoredRow {
 public:
  StoredRow(const Cell& cell, const std::function<CheckedPage(PageNumber)>& read_page);
  StoredRow(const StoredRow&) = delete;
  StoredRow& operator=(const StoredRow&) = delete;

  // A column of another type reads as zero, or as empty.
  std::int64_t integer(std::size_t column) const;
  std::string_view bytes(std::size_t column) const;

  std::vector<Value> values;
  bool has_intact_overflow = true;

 private:
  std::string record_;
};

}  // namespace outbox::store
