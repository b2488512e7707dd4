#include "store/sql/files.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/units.hpp"

namespace outbox::store {
namespace {

constexpr std::array<char, 64 * KiB> zeros{};

// The most that SQLite's own VFS takes in one call.
constexpr std::size_t write_bytes_max = 128 * KiB - 1;

PageNumber page_at(std::uint64_t offset) { return offset / page_bytes + 1; }

bool starts_frame(std::uint64_t offset) {
  return offset >= wal::header_bytes && (offset - wal::header_bytes) % wal::frame_bytes == 0;
}

bool is_page_of_frame(std::size_t size, std::uint64_t offset) {
  return size == page_bytes && offset > wal::header_bytes && starts_frame(offset - wal::frame_header_bytes);
}

// A short read fills the rest with zeros, which no checksum matches.
bool has_failed(int result) { return result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ; }

}  // namespace

int PageChecks::verify(const char* page, PageNumber number) {
  if (is_page_intact(page, number)) return SQLITE_OK;
  first_page_failed |= number == 1;
  if (is_identifying && first_page_failed) return SQLITE_OK;
  last_failed = number;
  return SQLITE_IOERR_DATA;
}

int ShimFile::flush() {
  if (run_.empty()) return SQLITE_OK;
  const int result = lower->pMethods->xWrite(lower, run_.data(), static_cast<int>(run_.size()),
                                             static_cast<sqlite3_int64>(run_offset_));
  run_.clear();
  return result;
}

int ShimFile::sync(int flags) {
  const int result = flush();
  return result == SQLITE_OK ? lower->pMethods->xSync(lower, flags) : result;
}

int ShimFile::read_raw(void* bytes, std::size_t size, std::uint64_t offset) {
  const bool is_in_run = offset < run_offset_ + run_.size() && run_offset_ < offset + size;
  if (const int result = is_in_run ? ShimFile::flush() : SQLITE_OK; result != SQLITE_OK) return result;
  return lower->pMethods->xRead(lower, bytes, static_cast<int>(size), static_cast<sqlite3_int64>(offset));
}

int ShimFile::write_raw(const void* bytes, std::size_t size, std::uint64_t offset) {
  const int result = write_later(bytes, size, offset);
  return result == SQLITE_OK ? ShimFile::flush() : result;
}

int ShimFile::write_later(const void* bytes, std::size_t size, std::uint64_t offset) {
  if (offset != run_offset_ + run_.size() || run_.size() + size > write_bytes_max) {
    if (const int result = ShimFile::flush(); result != SQLITE_OK) return result;
  }
  if (run_.empty()) run_offset_ = offset;
  run_.append(static_cast<const char*>(bytes), size);
  return SQLITE_OK;
}

int ShimFile::measure(std::uint64_t& size) const {
  sqlite3_int64 measured = 0;
  const int result = lower->pMethods->xFileSize(lower, &measured);
  size = measured;
  return result;
}

std::uint64_t ShimFile::size_on_disk() const {
  std::uint64_t size = 0;
  return lower && measure(size) == SQLITE_OK ? size : 0;
}

bool ShimFile::allocate(std::uint64_t size) {
  if (size > known_size_) {
    std::uint64_t before = 0;
    if (std::string run = run_; !lower || flush() != SQLITE_OK) {
      // SQLite takes it for written, so it stays for a call that can report the failure.
      run_ = std::move(run);
      return false;
    }
    if (measure(before) != SQLITE_OK) return false;
    if (before < size && grow(before, size) != SQLITE_OK) {
      // What it did get is of more use to others.
      lower->pMethods->xTruncate(lower, static_cast<sqlite3_int64>(before));
      return false;
    }
    known_size_ = std::max(before, size);
  }
  floor_ = size;
  return true;
}

int ShimFile::shrink(std::uint64_t size) {
  size = std::max(size, floor_);
  std::uint64_t before = 0;
  if (const int result = measure(before); result != SQLITE_OK || before <= size) return result;
  known_size_ = std::min(known_size_, size);
  return lower->pMethods->xTruncate(lower, static_cast<sqlite3_int64>(size));
}

void MainFile::attach(sqlite3_file* file) {
  lower = file;
  content_bytes_.reset();
}

int MainFile::read(char* bytes, std::size_t size, std::uint64_t offset) {
  const int result = read_raw(bytes, size, offset);
  if (has_failed(result) || size <= file_header::size) return result;
  if (offset == 0) file_header::open_mark.copy(bytes + file_header::closed, file_header::open_mark.size());
  if (size == page_bytes) return checks_.verify(bytes, page_at(offset));
  checks_.first_page_failed = true;  // it gave another page size
  return result;
}

int MainFile::write(const char* bytes, std::size_t size, std::uint64_t offset) {
  std::uint64_t content = 0;
  if (const int result = visible_size(content); result != SQLITE_OK) return result;
  if (size != page_bytes) return write_raw(bytes, size, offset);
  RawPage page;
  std::memcpy(page.data(), bytes, size);
  stamp_page(page.data(), page_at(offset));
  for (const auto& watcher : watchers) {
    if (const auto written = watcher.lock()) written->push_back(page_at(offset));
  }
  const int result = write_later(page.data(), size, offset);
  if (result == SQLITE_OK) content_bytes_ = std::max(content, offset + size);
  return result;
}

int MainFile::truncate(std::uint64_t size) {
  if (const int result = flush(); result != SQLITE_OK) return result;
  content_bytes_ = size;
  return shrink(size);
}

int MainFile::visible_size(std::uint64_t& size) {
  if (!content_bytes_) {
    RawPage first;
    if (const int result = measure(size); result != SQLITE_OK || size == 0) return result;
    if (const int result = read_raw(first.data(), first.size(), 0); has_failed(result)) return result;
    const std::uint64_t declared = big_endian(&first[file_header::page_count]);
    content_bytes_ = is_page_intact(first.data(), 1) ? std::min(size, declared * page_bytes) : size;
  }
  size = *content_bytes_;
  return SQLITE_OK;
}

int MainFile::grow(std::uint64_t /*from*/, std::uint64_t to) {
  // SQLite acts on the hint only while it has a chunk size.
  int chunk = page_bytes;
  auto hint = static_cast<sqlite3_int64>(to);
  lower->pMethods->xFileControl(lower, SQLITE_FCNTL_CHUNK_SIZE, &chunk);
  const int result = lower->pMethods->xFileControl(lower, SQLITE_FCNTL_SIZE_HINT, &hint);
  chunk = 0;
  lower->pMethods->xFileControl(lower, SQLITE_FCNTL_CHUNK_SIZE, &chunk);
  return result == SQLITE_NOTFOUND ? SQLITE_OK : result;
}

int WalFile::read(char* bytes, std::size_t size, std::uint64_t offset) {
  if (const int result = release_header(); result != SQLITE_OK) return result;
  if (!is_page_of_frame(size, offset)) return read_raw(bytes, size, offset);
  if (const int result = read_raw(&frame_, sizeof frame_, offset - wal::frame_header_bytes); has_failed(result)) {
    return result;
  }
  std::memcpy(bytes, frame_.page.data(), size);
  return checks_.verify(bytes, frame_.page_number());
}

int WalFile::write(const char* bytes, std::size_t size, std::uint64_t offset) {
  if (is_page_of_frame(size, offset)) return write_frame(bytes, offset - wal::frame_header_bytes);
  if (const int result = release_header(); result != SQLITE_OK) return result;
  if (size == wal::frame_header_bytes && starts_frame(offset)) {
    std::memcpy(frame_.header.data(), bytes, size);
    held_header_at_ = offset;
    return SQLITE_OK;
  }
  chain_ends_at_.reset();
  return write_raw(bytes, size, offset);
}

int WalFile::write_frame(const char* page, std::uint64_t offset) {
  if (held_header_at_ != offset) {
    // SQLite is replacing a page that this transaction has already written.
    if (const int result = release_header(); result != SQLITE_OK) return result;
    if (const int result = read_raw(frame_.header.data(), frame_.header.size(), offset); result != SQLITE_OK) {
      return result;
    }
  }
  held_header_at_.reset();
  if (std::exchange(chain_ends_at_, std::nullopt) != offset) {
    std::array<char, sizeof chain_> stored{};
    const auto previous_header_end = offset == wal::header_bytes ? offset : offset - page_bytes;
    if (const int result = read_raw(stored.data(), stored.size(), previous_header_end - stored.size());
        result != SQLITE_OK) {
      return result;
    }
    chain_ = wal::Chain::stored_at(stored.data());
  }
  std::memcpy(frame_.page.data(), page, page_bytes);
  stamp_page(frame_.page.data(), frame_.page_number());
  chain_ = frame_.chain_after(chain_);
  frame_.store_chain(chain_);
  const int result = write_later(&frame_, sizeof frame_, offset);
  if (result == SQLITE_OK) chain_ends_at_ = offset + sizeof frame_;
  return result;
}

int WalFile::flush() {
  const int result = release_header();
  return result == SQLITE_OK ? ShimFile::flush() : result;
}

int WalFile::release_header() {
  const auto offset = std::exchange(held_header_at_, std::nullopt);
  if (!offset) return SQLITE_OK;
  chain_ends_at_.reset();
  return write_raw(frame_.header.data(), frame_.header.size(), *offset);
}

int WalFile::truncate(std::uint64_t size) {
  if (const int result = flush(); result != SQLITE_OK) return result;
  if (size > 0) return shrink(size);
  chain_ends_at_.reset();
  std::array<char, wal::header_bytes + wal::frame_header_bytes> start{};
  if (const int result = read_raw(start.data(), start.size(), 0); has_failed(result)) return result;
  return start == decltype(start){} ? SQLITE_OK : write_raw(zeros.data(), start.size(), 0);
}

// SQLite ignores a failure here, so this must not be what writes a held header.
int WalFile::visible_size(std::uint64_t& size) { return measure(size); }

// Written, not just reserved: a sync is twice as fast when it need not also record that blocks are now in use.
int WalFile::grow(std::uint64_t from, std::uint64_t to) {
  int result = SQLITE_OK;
  for (; from < to && result == SQLITE_OK; from += zeros.size()) {
    result = write_raw(zeros.data(), std::min<std::uint64_t>(zeros.size(), to - from), from);
  }
  return result;
}

}  // namespace outbox::store
