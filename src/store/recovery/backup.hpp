#pragma once

#include "core/file.hpp"
#include "store/sql/database.hpp"

namespace outbox::store {

// Copies the database, page by page, while writes go on. The copy is one file, and holds the store as of the last step.
//
// Whatever goes wrong with the copy is a Refusal. A StoreError is about the store itself, as anywhere else.
class Backup {
 public:
  // Refuses a path that exists.
  Backup(Database& database, std::filesystem::path path);
  Backup(const Backup&) = delete;
  Backup& operator=(const Backup&) = delete;
  // Removes an unfinished copy.
  ~Backup();

  // Between transactions, on the store thread. True once the copy is complete and synced.
  bool step();
  double progress() const { return static_cast<double>(copied_) / std::max<PageNumber>(pages_, 1); }
  std::uint64_t bytes() const { return std::uint64_t{copied_} * page_bytes; }

 private:
  void copy_pages(PageNumber count);
  void copy_page(PageNumber number);
  void finish();

  Database& database_;
  std::weak_ptr<const void> database_lifetime_;
  std::filesystem::path path_, draft_path_;
  std::optional<File> draft_;
  std::shared_ptr<std::vector<PageNumber>> rewritten_;
  PageNumber copied_ = 0;
  PageNumber pages_;
};

}  // namespace outbox::store
