#pragma once

#include <map>

#include "store/recovery/cells.hpp"

namespace outbox::store {

// A table or an index.
struct Tree {
  Shape shape() const { return {has_rowid, columns.size()}; }
  std::size_t column(std::string_view column_name) const;

  std::string name;
  std::string table;  // its own name, unless it is an index
  PageNumber root = 0;
  bool has_rowid = true;
  std::optional<std::size_t> rowid_column;
  std::vector<std::string> columns;  // in the order stored
};

// Finds the rows of an image's tables. All files of a format version have the same roots, so the image's own schema
// is not needed: that of a new database stands in for it.
class Trees {
 public:
  Trees(const Image& image, Database& new_database);

  const std::map<std::string, Tree, std::less<>>& all() const { return trees_; }
  const Tree& operator[](const std::string& name) const { return trees_.at(name); }

  // Visits each page once. Returns whether all were intact.
  bool walk_pages(const Tree& tree, const std::function<void(PageNumber, const CheckedPage&)>& visit);
  // Likewise for rows. Those that are not intact only look like rows, and may have any bytes changed.
  bool walk_rows(const Tree& tree, const std::function<void(const StoredRow&, bool is_intact)>& visit);

  // Whether pages may belong to a tree without a walk finding them.
  bool may_have_orphans() const { return may_have_orphans_; }
  bool was_visited(PageNumber number) const { return number < visited_.size() && visited_[number]; }

 private:
  std::vector<PageNumber> children_by_map(PageNumber parent);

  const Image& image_;
  std::map<std::string, Tree, std::less<>> trees_;
  std::vector<bool> visited_;
  std::optional<std::multimap<PageNumber, PageNumber>> mapped_children_;
  bool may_have_orphans_ = false;
};

}  // namespace outbox::store
