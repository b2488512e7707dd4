#include "store/recovery/trees.hpp"

#include <algorithm>
#include <ranges>

#include "core/invariant.hpp"

namespace outbox::store {

std::size_t Tree::column(std::string_view column_name) const {
  const auto found = std::ranges::find(columns, column_name);
  invariant(found != columns.end(), "salvage asks only for columns of the schema");
  return found - columns.begin();
}

Trees::Trees(const Image& image, Database& new_database) : image_(image), visited_(image.pages() + 1) {
  auto schema = new_database.query("SELECT name, tbl_name, rootpage FROM sqlite_schema");
  for (Tree tree; schema.next(tree.name, tree.table, tree.root); tree = {}) {
    std::string column;
    // Only indexes and tables without a rowid answer this.
    auto keyed = new_database.query("SELECT coalesce(name, 'rowid') FROM pragma_index_xinfo(?)", tree.name);
    while (keyed.next(column)) tree.columns.push_back(column);
    tree.has_rowid = tree.columns.empty();
    auto declared = new_database.query("SELECT name, pk FROM pragma_table_info(?)", tree.name);
    for (bool is_key = false; tree.has_rowid && declared.next(column, is_key);) {
      if (is_key) tree.rowid_column = tree.columns.size();
      tree.columns.push_back(column);
    }
    trees_[tree.name] = tree;
  }
}

bool Trees::walk_pages(const Tree& tree, const std::function<void(PageNumber, const CheckedPage&)>& visit) {
  bool is_whole = true;
  for (std::vector<PageNumber> ahead{tree.root}; !ahead.empty();) {
    const PageNumber number = ahead.back();
    ahead.pop_back();
    if (number >= visited_.size() || visited_[number]) {
      is_whole = false;
      continue;
    }
    const CheckedPage page = image_.page(number);
    if (page.is_intact && !is_tree_page(page.bytes, tree.shape())) {
      // The pages are of different ages, as when a write was lost.
      is_whole = false;
      may_have_orphans_ = true;
      continue;
    }
    visited_[number] = true;
    is_whole &= page.is_intact;
    visit(number, page);
    const auto children = page.is_intact ? children_of(page.bytes) : children_by_map(number);
    ahead.insert(ahead.end(), children.rbegin(), children.rend());
  }
  return is_whole;
}

bool Trees::walk_rows(const Tree& tree, const std::function<void(const StoredRow&, bool is_intact)>& visit) {
  bool are_rows_whole = true;
  const auto read_page = [&](PageNumber number) { return image_.page(number); };
  const bool are_pages_whole = walk_pages(tree, [&](PageNumber, const CheckedPage& page) {
    for (const Cell& cell : (page.is_intact ? listed_cells : carved_cells)(page.bytes, tree.shape())) {
      StoredRow row(cell, read_page);
      if (tree.rowid_column) row.values[*tree.rowid_column] = cell.rowid;
      are_rows_whole &= row.has_intact_overflow;
      visit(row, page.is_intact && row.has_intact_overflow);
    }
  });
  return are_pages_whole && are_rows_whole;
}

std::vector<PageNumber> Trees::children_by_map(PageNumber parent) {
  if (!mapped_children_) {
    mapped_children_.emplace();
    CheckedPage map;
    for (PageNumber number = 2; number <= image_.pages(); ++number) {
      if (number == pointer_map::page_for(number)) {
        // Even a damaged map is mostly right, and what it points at is checked.
        map = image_.page(number);
        may_have_orphans_ |= !map.is_intact;
      } else if (const auto entry = pointer_map::entry(map.bytes, number); entry.use == pointer_map::Use::branch) {
        mapped_children_->emplace(entry.parent, number);
      }
    }
  }
  std::vector<PageNumber> children;
  for (auto [at, end] = mapped_children_->equal_range(parent); at != end; ++at) children.push_back(at->second);
  return children;
}

}  // namespace outbox::store
