#include "core/file.hpp"

#include <system_error>

#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/units.hpp"

namespace outbox {

File::File(std::filesystem::path path, int flags, mode_t mode)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, mode)) {
  check(descriptor_, "open");
}

File File::standard_input() { return File(::dup(STDIN_FILENO)); }

File::~File() { ::close(descriptor_); }

ssize_t File::check(ssize_t result, std::string_view action) const {
  if (result >= 0) return result;
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), fmt::format("cannot {} {}", action, path_.native()));
}

struct stat File::status() const {
  struct stat facts{};
  check(::fstat(descriptor_, &facts), "examine");
  return facts;
}

std::string File::read(std::size_t size_max) const {
  std::string bytes(size_max, '\0');
  bytes.resize(check(TEMP_FAILURE_RETRY(::read(descriptor_, bytes.data(), size_max)), "read"));
  return bytes;
}

char File::byte_at(off_t offset) const {
  char byte = 0;
  check(::pread(descriptor_, &byte, 1, offset), "read");
  return byte;
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    bytes.remove_prefix(check(TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size())), "write"));
  }
}

std::size_t File::read_at(off_t offset, void* bytes, std::size_t size) const {
  return check(TEMP_FAILURE_RETRY(::pread(descriptor_, bytes, size, offset)), "read");
}

void File::write_at(off_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto size = check(TEMP_FAILURE_RETRY(::pwrite(descriptor_, bytes.data(), bytes.size(), offset)), "write");
    bytes.remove_prefix(size);
    offset += size;
  }
}

bool File::try_lock(int operation) const {
  const int result = ::flock(descriptor_, operation | LOCK_NB);
  return (result == 0 || errno != EWOULDBLOCK) && check(result, "lock") == 0;
}

void File::truncate(off_t size) const { check(::ftruncate(descriptor_, size), "truncate"); }

void File::sync() const { check(::fsync(descriptor_), "sync"); }

std::string read_file(const std::filesystem::path& path) {
  const File file(path, O_RDONLY);
  std::string content;
  for (std::string more; !(more = file.read(64 * KiB)).empty();) content += more;
  return content;
}

void sync_parent_directory(const std::filesystem::path& path) {
  File(std::filesystem::canonical(path).parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

}  // namespace outbox
