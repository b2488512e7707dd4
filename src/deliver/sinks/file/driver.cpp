#include <system_error>

#include <boost/asio/thread_pool.hpp>

#include "core/file.hpp"
#include "deliver/formats.hpp"
#include "deliver/sinks/file/options.hpp"

namespace outbox::deliver {
namespace {

// Opening the file for each batch is what makes log rotation work, by renaming or by truncating.
void append_synced(const std::filesystem::path& path, std::string_view lines) {
  const File file(path, O_RDWR | O_APPEND | O_CREAT, 0640);
  const auto before = file.status();
  if (!S_ISREG(before.st_mode))
    throw std::runtime_error(path.native() + " is not a regular file, so it cannot be synced");
  try {
    // A crash can leave half a line. It is ended and not removed, for it may be someone else's.
    if (before.st_size > 0 && file.byte_at(before.st_size - 1) != '\n') file.write("\n");
    file.write(lines);
  } catch (const std::system_error&) {
    if (file.status().st_size > before.st_size) file.truncate(before.st_size);
    throw;
  }
  file.sync();
}

class FileDriver final : public Driver {
 public:
  explicit FileDriver(FileOptions options) : options_(std::move(options)) {}

  Batching batching() const override { return Batching::together; }
  std::optional<std::string> objection(const Parcel& parcel) const override {
    return format_objection(options_.format, parcel);
  }
  void abort() override {}

  Task<Results> send(std::span<const Parcel> parcels) override {
    co_return for_all(co_await asio::co_spawn(writer_, write(parcels), use_task));
  }

  // Creates nothing, for the file would belong to whoever ran the check.
  Task<Verdict> probe() override {
    const auto directory = std::filesystem::absolute(options_.path).parent_path();
    Verdict verdict;
    if (access(options_.path.c_str(), R_OK | W_OK) != 0 &&
        (errno != ENOENT || access(directory.c_str(), W_OK | X_OK) != 0)) {
      verdict.outcome = Outcome::unavailable;
      verdict.error = std::generic_category().message(errno);
    }
    co_return verdict;
  }

 private:
  asio::awaitable<Verdict> write(std::span<const Parcel> parcels) {
    Verdict verdict;
    try {
      append_synced(options_.path, encode_lines(options_.format, parcels));
      // The file may be new at any time, whoever made it.
      sync_parent_directory(options_.path);
    } catch (const std::runtime_error& error) {
      verdict = {.outcome = Outcome::unavailable, .error = error.what(), .sink_wide = true};
    }
    co_return verdict;
  }

  FileOptions options_;
  // Writes and syncs block, so they have a thread. One, so that batches reach the file in the order claimed.
  asio::thread_pool writer_{1};
};

}  // namespace

std::unique_ptr<Driver> FileOptions::make_driver(asio::io_context& /*shard*/, const SinkPolicy& /*policy*/) const {
  return std::make_unique<FileDriver>(*this);
}

}  // namespace outbox::deliver
