// Each record is a checksum, a size and the bytes. The first has the hash seed and the sinks, and the others are runs.
#include "store/recovery/notes.hpp"

#include <system_error>

#include "core/text.hpp"
#include "store/log/segment.hpp"

namespace outbox::store {
namespace {

struct RecordHeader {
  std::uint32_t checksum, size;
};

std::string_view bytes_of(const auto& value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

template <class T>
bool take(std::string_view& bytes, T& value) {
  if (bytes.size() < sizeof value) return false;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return true;
}

// Empty if it is not intact.
std::string_view take_record(std::string_view& bytes) {
  RecordHeader header{};
  if (!take(bytes, header)) return {};
  const auto record = bytes.substr(0, header.size);
  bytes.remove_prefix(record.size());
  return static_cast<std::uint32_t>(hash64(record)) == header.checksum ? record : std::string_view();
}

}  // namespace

Notes Notes::read(const std::filesystem::path& database) {
  std::string content;
  try {
    content = read_file(path_for(database));
  } catch (const std::system_error&) {
    return {};
  }
  std::string_view rest = content;
  auto first = take_record(rest);
  Notes notes;
  if (!take(first, notes.hash_seed.emplace())) return {};
  while (!first.empty()) {
    const auto line = take_until(first, '\n');
    notes.sinks.push_back({std::string(line.substr(1)), line.starts_with('1')});
  }
  // Runs from before the last checkpoint may follow, and those end earlier.
  for (Run run;;) {
    auto record = take_record(rest);
    if (!take(record, run) || (!notes.runs.empty() && run.end <= notes.runs.back().end)) return notes;
    notes.runs.push_back(run);
  }
}

std::uint64_t Notes::messages_from(Position from) const {
  std::uint64_t messages = 0;
  for (const Run& run : runs) {
    if (run.end > from) messages += run.begin >= from ? run.messages : std::min(run.messages, run.end - from);
  }
  return messages;
}

NoteTaker::NoteTaker(Engine& engine) : engine_(engine) {
  std::string first(bytes_of(engine.hash_seed()));
  auto rows = engine.database().query("SELECT paused || name FROM sink ORDER BY id");
  for (std::string line; rows.next(line);) first += line + '\n';
  try {
    file_.emplace(Notes::path_for(engine.options().file), O_WRONLY | O_CREAT | O_TRUNC);
  } catch (const std::system_error&) {
    return;
  }
  append(first);
  commits_begin_ = end_;
  note_checkpoint();
}

void NoteTaker::note_commit(const Notes::Run& run) { append(bytes_of(run)); }

void NoteTaker::note_checkpoint() {
  const Position end = engine_.log_end();
  end_ = commits_begin_;
  note_commit({end - index_of(end), end, index_of(end)});
}

void NoteTaker::append(std::string_view record) {
  if (!file_) return;
  const RecordHeader header{static_cast<std::uint32_t>(hash64(record)), static_cast<std::uint32_t>(record.size())};
  try {
    file_->write_at(end_, std::string(bytes_of(header)).append(record));
    end_ += static_cast<off_t>(sizeof header + record.size());
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): a full disk must not stop the store.
  }
}

}  // namespace outbox::store
