#include "store/recovery/backup.hpp"

#include <fmt/core.h>

#include "core/refusal.hpp"
#include "core/text.hpp"

namespace outbox::store {
namespace {

namespace fs = std::filesystem;

// Each step syncs what it wrote, so that the last one has no more to wait for than the others.
constexpr PageNumber pages_per_step = 256;

void refuse_existing(const fs::path& path) {
  if (std::error_code unknown; fs::exists(fs::symlink_status(path, unknown))) {
    throw Refusal(Code::conflict, fmt::format("{} already exists", printable(path.native())));
  }
}

Refusal cannot_write(Code code, const fs::path& path, const std::system_error& error) {
  return {error.code() == std::errc::no_space_on_device ? Code::disk_headroom : code,
          fmt::format("cannot write the backup {}: {}", printable(path.native()), error.code().message())};
}

}  // namespace

Backup::Backup(Database& database, fs::path path)
    : database_(database),
      database_lifetime_(database.lifetime()),
      path_(std::move(path)),
      draft_path_(fmt::format("{}.partial-{:08x}", path_.native(), static_cast<std::uint32_t>(random_number()))),
      rewritten_(database.watch_writes()),
      pages_(database.pages_on_disk()) {
  refuse_existing(path_);
  try {
    draft_.emplace(draft_path_, O_WRONLY | O_CREAT | O_EXCL);
  } catch (const std::system_error& error) {
    throw cannot_write(Code::invalid_request, path_, error);
  }
}

Backup::~Backup() {
  if (std::error_code gone; draft_) fs::remove(draft_path_, gone);
}

bool Backup::step() {
  if (!draft_) return true;
  if (database_lifetime_.expired()) {
    throw Refusal(Code::store_failed, "the store was replaced after damage during the backup; start it again");
  }
  try {
    // With the file's growth on top, so that no rate of writing outruns the copy.
    copy_pages(pages_per_step + std::max(database_.pages_on_disk(), pages_) - pages_);
    if (copied_ < pages_) {
      draft_->sync();
      return false;
    }
    finish();
    return true;
  } catch (const std::system_error& error) {
    throw cannot_write(Code::store_failed, path_, error);
  }
}

void Backup::copy_pages(PageNumber count) {
  pages_ = database_.pages_on_disk();
  copied_ = std::min(copied_, pages_);
  for (const PageNumber number : *rewritten_) {
    if (number <= copied_) copy_page(number);
  }
  rewritten_->clear();
  for (; count > 0 && copied_ < pages_; --count) copy_page(++copied_);
}

void Backup::copy_page(PageNumber number) {
  RawPage page = database_.read_page_on_disk(number);
  if (number == 1) file_header::closed_mark.copy(&page[file_header::closed], file_header::closed_mark.size());
  draft_->write_at(static_cast<off_t>(offset_of_page(number)), {page.data(), page.size()});
}

void Backup::finish() {
  database_.checkpoint();
  copy_pages(database_.pages_on_disk());
  draft_->truncate(static_cast<off_t>(bytes()));
  draft_->sync();
  refuse_existing(path_);
  fs::rename(draft_path_, path_);
  draft_path_ = path_;
  sync_parent_directory(path_);
  draft_.reset();
}

}  // namespace outbox::store
