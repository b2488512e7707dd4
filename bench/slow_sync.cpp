// For LD_PRELOAD: makes every call that waits for the disk take 5 ms longer, as on a disk without a write cache.
#include <chrono>
#include <thread>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

namespace {

constexpr std::chrono::milliseconds delay{5};

// O_SYNC includes the bit of O_DSYNC.
bool writes_through(int fd, int write_flags = 0) {
  const int flags = fcntl(fd, F_GETFL);
  return (write_flags & (RWF_DSYNC | RWF_SYNC)) != 0 || (flags != -1 && (flags & O_DSYNC) != 0);
}

template <auto Replacement, typename... Arguments>
auto call_libc(const char* name, bool syncs, Arguments... arguments) {
  static const auto original = reinterpret_cast<decltype(Replacement)>(dlsym(RTLD_NEXT, name));
  if (syncs) std::this_thread::sleep_for(delay);
  return original(arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" {

int fsync(int fd) { return call_libc<fsync>(__func__, true, fd); }
int fdatasync(int fd) { return call_libc<fdatasync>(__func__, true, fd); }

ssize_t write(int fd, const void* data, size_t size) {
  return call_libc<write>(__func__, writes_through(fd), fd, data, size);
}

ssize_t pwrite(int fd, const void* data, size_t size, off_t offset) {
  return call_libc<pwrite>(__func__, writes_through(fd), fd, data, size, offset);
}

ssize_t writev(int fd, const iovec* parts, int count) {
  return call_libc<writev>(__func__, writes_through(fd), fd, parts, count);
}

ssize_t pwritev(int fd, const iovec* parts, int count, off_t offset) {
  return call_libc<pwritev>(__func__, writes_through(fd), fd, parts, count, offset);
}

ssize_t pwritev2(int fd, const iovec* parts, int count, off_t offset, int flags) {
  return call_libc<pwritev2>(__func__, writes_through(fd, flags), fd, parts, count, offset, flags);
}

// The same calls, as programs built with _FILE_OFFSET_BITS=64 name them.
[[gnu::alias("pwrite")]] ssize_t pwrite64(int, const void*, size_t, off64_t);
[[gnu::alias("pwritev")]] ssize_t pwritev64(int, const iovec*, int, off64_t);
[[gnu::alias("pwritev2")]] ssize_t pwritev64v2(int, const iovec*, int, off64_t, int);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
