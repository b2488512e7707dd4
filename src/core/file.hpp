#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <fcntl.h>
#include <sys/stat.h>

namespace outbox {

// An open file or directory. Every failure is a std::system_error that names the path.
class File {
 public:
  File(std::filesystem::path path, int flags, mode_t mode = 0600);
  static File standard_input();
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  struct stat status() const;
  // Empty at the end of the file.
  std::string read(std::size_t size_max) const;
  char byte_at(off_t offset) const;
  // Returns how much it read, which is less only at the end of the file.
  std::size_t read_at(off_t offset, void* bytes, std::size_t size) const;
  void write(std::string_view bytes) const;
  void write_at(off_t offset, std::string_view bytes) const;
  // As flock, without waiting. False if another holds the lock.
  bool try_lock(int operation) const;
  void truncate(off_t size) const;
  void sync() const;

 private:
  explicit File(int descriptor) : path_("standard input"), descriptor_(descriptor) {}
  ssize_t check(ssize_t result, std::string_view action) const;

  std::filesystem::path path_;
  int descriptor_;
};

std::string read_file(const std::filesystem::path& path);

// A new file or directory survives a power cut only once the directory that lists it is synced.
void sync_parent_directory(const std::filesystem::path& path);

}  // namespace outbox
