#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "core/file.hpp"
#include "store/sql/page.hpp"

namespace outbox::store {

struct CheckedPage {
  RawPage bytes{};
  bool is_intact = false;
};

enum class Owner { this_release, newer_release, another_program };

// A database and its WAL as raw pages, read without SQLite and never changed. What cannot be read is zeros.
//
// Closing a descriptor drops the process's SQLite locks on the file, so no Database may have it open.
class Image {
 public:
  // `wal_holds_acknowledged` says that the WAL's last commit was synced, and so cannot merely be torn.
  explicit Image(const std::filesystem::path& file, bool wal_holds_acknowledged = false);

  // In the last state that is known to be whole.
  CheckedPage page(PageNumber number) const;
  PageNumber pages() const { return pages_; }
  bool is_file_empty() const { return database_.status().st_size == 0; }
  // No agent has run on it since it was made.
  bool is_backup() const { return is_backup_; }
  // A file that is damaged beyond telling counts as ours.
  Owner owner() const;
  void refuse_unless_ours() const;

  // SQLite would stop reading the WAL before commits that were synced.
  bool is_wal_damaged() const { return is_wal_damaged_; }
  bool has_commits_in_wal() const { return !latest_.empty(); }
  // The WAL has commits, but belongs to a database that a backup has replaced. It is ignored.
  bool is_wal_foreign() const { return is_wal_foreign_; }

  // Frames of commits that cannot be applied, since it is not known which pages they changed.
  const std::vector<std::uint32_t>& stray_frames() const { return stray_frames_; }
  CheckedPage frame(std::uint32_t index) const;
  // As `page`, with the stray frames on top.
  CheckedPage latest_page(PageNumber number) const;

 private:
  using FrameOfPage = std::unordered_map<PageNumber, std::uint32_t>;

  void read_wal(bool holds_acknowledged);
  CheckedPage read(const FrameOfPage& frames, PageNumber number) const;

  File database_;
  std::optional<File> wal_;
  FrameOfPage applied_, latest_;
  std::vector<std::uint32_t> stray_frames_;
  PageNumber pages_ = 0;
  bool is_backup_ = false, is_wal_damaged_ = false, is_wal_foreign_ = false;
};

}  // namespace outbox::store
