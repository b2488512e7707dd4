#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sqlite3.h>

#include "store/sql/page.hpp"

// What SQLite's calls on the database and its WAL pass through. Methods return SQLite's result codes, and a page that
// fails its checksum is SQLITE_IOERR_DATA.
namespace outbox::store {

// Shared by the two files.
struct PageChecks {
  int verify(const char* page, PageNumber number);

  // A bad first page may mean another program's file, or a newer one. Until the caller has looked, nothing is refused.
  bool is_identifying = true;
  bool first_page_failed = false;
  PageNumber last_failed = 0;
  bool found_damage = false;
};

class ShimFile {
 public:
  explicit ShimFile(PageChecks& checks) : checks_(checks) {}
  ShimFile(const ShimFile&) = delete;
  ShimFile& operator=(const ShimFile&) = delete;
  virtual ~ShimFile() = default;

  virtual void attach(sqlite3_file* file) { lower = file; }
  virtual int read(char* bytes, std::size_t size, std::uint64_t offset) = 0;
  virtual int write(const char* bytes, std::size_t size, std::uint64_t offset) = 0;
  virtual int truncate(std::uint64_t size) = 0;
  virtual int visible_size(std::uint64_t& size) = 0;
  // Writes what was held back.
  virtual int flush();

  // Gives the file at least this many bytes of real blocks, and keeps them through truncations.
  bool allocate(std::uint64_t size);
  std::uint64_t size_on_disk() const;
  int sync(int flags = SQLITE_SYNC_NORMAL);
  int read_raw(void* bytes, std::size_t size, std::uint64_t offset);

  sqlite3_file* lower = nullptr;  // while open

 protected:
  virtual int grow(std::uint64_t from, std::uint64_t to) = 0;
  int measure(std::uint64_t& size) const;
  int write_raw(const void* bytes, std::size_t size, std::uint64_t offset);
  // Pages that follow each other share one call, which costs the kernel far less. A sync always follows.
  int write_later(const void* bytes, std::size_t size, std::uint64_t offset);
  int shrink(std::uint64_t size);

  PageChecks& checks_;

 private:
  std::string run_;  // not yet written
  std::uint64_t run_offset_ = 0;
  std::uint64_t floor_ = 0;
  std::uint64_t known_size_ = 0;  // the file has at least this much
};

class MainFile final : public ShimFile {
 public:
  using ShimFile::ShimFile;

  void attach(sqlite3_file* file) override;
  int read(char* bytes, std::size_t size, std::uint64_t offset) override;
  int write(const char* bytes, std::size_t size, std::uint64_t offset) override;
  int truncate(std::uint64_t size) override;
  // Leaves out the room allocated beyond the last page, which SQLite would take for pages.
  int visible_size(std::uint64_t& size) override;

  // One of the marks at `file_header::closed`, which SQLite never sees.
  int mark(std::string_view bytes) { return write_raw(bytes.data(), bytes.size(), file_header::closed); }

  PageNumber pages() const { return content_bytes_.value_or(0) / page_bytes; }

  // Each is told the number of every page that is written.
  std::vector<std::weak_ptr<std::vector<PageNumber>>> watchers;

 private:
  int grow(std::uint64_t from, std::uint64_t to) override;

  std::optional<std::uint64_t> content_bytes_;
};

// SQLite has summed a frame before its page gets a checksum here, so the frame is summed again. The WAL thus stays
// valid for any SQLite, and whichever copies it into the database copies good checksums.
class WalFile final : public ShimFile {
 public:
  using ShimFile::ShimFile;

  int read(char* bytes, std::size_t size, std::uint64_t offset) override;
  int write(const char* bytes, std::size_t size, std::uint64_t offset) override;
  // Truncating to nothing keeps the blocks, and wipes the start so that no frame can be replayed.
  int truncate(std::uint64_t size) override;
  int visible_size(std::uint64_t& size) override;
  int flush() override;

 private:
  int grow(std::uint64_t from, std::uint64_t to) override;
  int release_header();
  int write_frame(const char* page, std::uint64_t offset);

  wal::Frame frame_{};
  std::optional<std::uint64_t> held_header_at_;  // the header in `frame_` waits for its page, to share one write
  wal::Chain chain_;
  std::optional<std::uint64_t> chain_ends_at_;
};

}  // namespace outbox::store
