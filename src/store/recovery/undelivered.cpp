#include "store/recovery/undelivered.hpp"

#include "store/recovery/directory_lock.hpp"
#include "store/recovery/replacement.hpp"
#include "store/sql/schema.hpp"

namespace outbox::store {

std::uint64_t for_each_undelivered(const std::filesystem::path& file,
                                   const std::function<void(const Undelivered&)>& visit) {
  const DirectoryLock lock(file, DirectoryLock::Use::read);
  const auto source = waiting_replacement(file).value_or(file);
  Notes notes = Notes::read(source);
  const Image image(source, notes.last_commit().has_value());
  image.refuse_unless_ours();

  // SQLite's temporary database, which spills to disk, holds all but the messages.
  Database scratch("");
  prepare_schema(scratch);
  scratch.run("BEGIN");
  Salvage salvage(image, scratch, {.notes = std::move(notes), .copies_messages = false});

  std::deque<std::string> names;
  std::uint64_t unreadable = 0, corrupt = 0;
  const auto tally = salvage.run([&](const Segment& segment, const std::vector<std::vector<Work>>& rows_by_sink) {
    while (names.size() < rows_by_sink.size()) {
      const auto id = names.size();
      scratch.query("SELECT name FROM sink WHERE id = ?", id).next(names.emplace_back());
    }
    std::vector<Mask> waiting(names.size()), dead(names.size());
    Mask any;
    for (std::size_t sink = 0; sink < rows_by_sink.size(); ++sink) {
      for (const Work& row : rows_by_sink[sink]) {
        Mask& kind = row.progress.stage == Stage::dead ? dead[sink] : waiting[sink];
        kind = kind | row.mask;
        any = any | row.mask;
      }
    }
    any.for_each([&](std::size_t index) {
      if (!segment.holds(index)) return void(++(segment.has_unknown_encoding ? unreadable : corrupt));
      Undelivered message{segment, index};
      for (std::size_t sink = 0; sink < names.size(); ++sink) {
        if (waiting[sink].has(index)) message.waiting_for.emplace_back(names[sink]);
        if (dead[sink].has(index)) message.dead_for.emplace_back(names[sink]);
      }
      visit(message);
    });
  });
  return unreadable + std::max(corrupt, tally.lost);
}

}  // namespace outbox::store
