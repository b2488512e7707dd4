#pragma once

#include <optional>
#include <vector>

#include "core/file.hpp"
#include "store/engine.hpp"

// A small file beside the database says what the database must hold. It is never synced and nothing depends on it,
// but it lets recovery count the messages that a cut WAL took with it, and name sinks whose page is gone.
namespace outbox::store {

struct Notes {
  // A stretch of the log.
  struct Run {
    Position begin = 0, end = 0;
    std::uint64_t messages = 0;
  };
  struct NamedSink {
    std::string name;
    bool paused = false;
  };

  static std::filesystem::path path_for(const std::filesystem::path& database) { return database.native() + "-notes"; }
  // As much as is there and intact.
  static Notes read(const std::filesystem::path& database);

  // The last that was acknowledged after a checkpoint, and so may be in the WAL alone.
  std::optional<Run> last_commit() const { return runs.size() > 1 ? std::optional(runs.back()) : std::nullopt; }
  // How many messages were acknowledged at or after `from`, which must not be before the open segment.
  std::uint64_t messages_from(Position from) const;

  std::optional<std::uint64_t> hash_seed;
  std::vector<NamedSink> sinks;  // by id
  std::vector<Run> runs;         // the open segment at a checkpoint, then each commit since
};

// Failures are ignored. On the store thread, between transactions.
class NoteTaker {
 public:
  // Just after a checkpoint.
  explicit NoteTaker(Engine& engine);

  // Only once the commit is synced, so that the notes are never ahead of the disk.
  void note_commit(const Notes::Run& run);
  void note_checkpoint();

 private:
  void append(std::string_view record);

  Engine& engine_;
  std::optional<File> file_;
  off_t commits_begin_ = 0, end_ = 0;
};

}  // namespace outbox::store
