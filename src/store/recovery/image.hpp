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

enum class Owner { this_release, newer_release, early_build, another_program };

// A database and its WAL as raw pages, read without SQLite and never changed. What cannot be read is zeros.
//
// Closing a descriptor drops the process's SQLite locks on the file, so no Database may have it open.
class Image {
 public:
  // `expects_commits` says that the WAL should have some, so that it is searched even if it looks empty or torn.
  explicit Image(const std::filesystem::path& file, bool expects_commits = false);

  // In the last state that is known to be whole.
  CheckedPage page(PageNumber number) const;
  PageNumber pages() const { return pages_; }
  bool is_file_empty() const { return database_.status().st_size == 0; }
  // It is a backup, or was closed cleanly.
  bool is_closed() const { return is_closed_; }
  // A file that is damaged beyond telling counts as ours.
  Owner owner() const;
  void refuse_unless_ours() const;

  // SQLite would stop reading the WAL before commits that were synced.
  bool is_wal_damaged() const { return is_wal_damaged_; }
  bool has_commits_in_wal() const { return !latest_.empty(); }
  // The WAL has commits, but belongs to a database that this one has replaced. It is ignored.
  bool is_wal_foreign() const { return is_wal_foreign_; }

  // Frames of commits that cannot be applied, since they may be torn or it is not known which pages they changed.
  const std::vector<std::uint32_t>& stray_frames() const { return stray_frames_; }
  CheckedPage frame(std::uint32_t index) const;
  // As `page`, with the stray frames on top.
  CheckedPage latest_page(PageNumber number) const;

  // The WAL's first frames and the database file have earlier versions of the pages that are in the WAL.
  bool is_in_wal(PageNumber number) const { return applied_.contains(number); }
  std::uint32_t applied_frames() const { return applied_frames_; }
  CheckedPage checkpointed_page(PageNumber number) const { return read({}, number); }

 private:
  using FrameOfPage = std::unordered_map<PageNumber, std::uint32_t>;

  void read_wal(bool expects_commits);
  CheckedPage read(const FrameOfPage& frames, PageNumber number) const;

  File database_;
  std::optional<File> wal_;
  FrameOfPage applied_, latest_;
  std::uint32_t applied_frames_ = 0;
  std::vector<std::uint32_t> stray_frames_;
  PageNumber pages_ = 0;
  bool is_closed_ = false, is_wal_damaged_ = false, is_wal_foreign_ = false;
};

}  // namespace outbox::store
