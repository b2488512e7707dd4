#include "store/recovery/replacement.hpp"

#include "core/log.hpp"
#include "store/sql/schema.hpp"

namespace outbox::store {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view finished_mark = ".salvaged-", damaged_mark = ".damaged-";
// The database last: as long as it is in place, so is whatever has not been moved yet.
constexpr std::array suffixes{"-notes", "-journal", "-wal", ""};

fs::path marked(const fs::path& file, std::string_view mark, std::string_view stamp) {
  return fmt::format("{}{}{}", file.native(), mark, stamp);
}

std::string unused_stamp(const fs::path& file, WallTime now) {
  std::string time = format_time(now).substr(0, std::string_view("2000-01-01T00:00:00").size());
  std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
  for (int number = 1;; ++number) {
    auto stamp = number == 1 ? time + 'Z' : fmt::format("{}Z.{}", time, number);
    const auto is_used = [&](const char* suffix) { return fs::exists(marked(file, damaged_mark, stamp + suffix)); };
    if (std::ranges::none_of(suffixes, is_used)) return stamp;
  }
}

void remove_with_companions(const fs::path& file) {
  for (std::error_code missing; const char* suffix : suffixes) fs::remove(file.native() + suffix, missing);
}

StoreError no_room(const fs::path& file, const std::string& cause, std::uint64_t needed) {
  return StoreError(fmt::format("it is damaged ({}), and the disk has no room for a salvaged copy: free about {} in "
                                "{}, or take the messages out with `outboxd export`",
                                cause, format_size(needed), file.parent_path().native()),
                    StoreError::Kind::disk_full);
}

Salvage::Tally write_copy(const fs::path& file, const fs::path& draft, const fs::path& aside, const std::string& cause,
                          Salvage::Plan plan) {
  constexpr std::size_t steps_per_commit = 16;
  constexpr std::uint64_t bytes_per_commit = 4 * MiB;
  const Image image(file, plan.notes.last_commit().has_value());
  image.refuse_unless_ours();
  // SQLite would make it readable by all.
  File(draft, O_WRONLY | O_CREAT | O_EXCL).sync();
  Database target(draft);
  prepare_schema(target);
  const auto commit = [&] {
    target.commit();
    target.checkpoint();
  };
  std::size_t steps = 0;
  plan.breathe = [&] {
    if (++steps % steps_per_commit != 0) return;
    const std::uint64_t pages = target.number("PRAGMA page_count");
    if (pages < target.pages_on_disk() + bytes_per_commit / page_bytes) return;
    commit();
    target.run("BEGIN");
  };

  const WallTime now = plan.wall;
  target.run("BEGIN");
  Salvage salvage(image, target, std::move(plan));
  // Rather than fill the disk to find out.
  if (fs::space(draft).available < salvage.message_bytes()) throw StoreError("", StoreError::Kind::disk_full);
  const auto tally = salvage.run();
  target.run("INSERT INTO incident(at, cause, set_aside, recovered_messages, lost_messages) VALUES(?, ?, ?, ?, ?)", now,
             cause, aside.native(), tally.recovered, tally.lost);
  commit();
  return tally;
}

}  // namespace

void replace_damaged(const fs::path& file, const std::string& cause, Salvage::Plan plan) {
  const auto stamp = unused_stamp(file, plan.wall);
  const fs::path draft = file.native() + ".salvaging", aside = marked(file, damaged_mark, stamp);
  log::error("{} is damaged ({}); salvaging what is readable", file.native(), cause);
  remove_with_companions(draft);
  Salvage::Tally tally;
  try {
    tally = write_copy(file, draft, aside, cause, std::move(plan));
    fs::rename(draft, marked(file, finished_mark, stamp));
  } catch (const std::exception& error) {
    remove_with_companions(draft);
    const auto* of_store = dynamic_cast<const StoreError*>(&error);
    const auto* of_system = dynamic_cast<const std::system_error*>(&error);
    if ((of_store && of_store->kind == StoreError::Kind::disk_full) ||
        (of_system && of_system->code() == std::errc::no_space_on_device)) {
      throw no_room(file, cause, fs::file_size(file) + 8 * MiB);
    }
    throw StoreError(fmt::format("it is damaged ({}), and no salvaged copy could be made: {}", cause, error.what()));
  }
  remove_with_companions(draft);
  finish_replacement(file);
  log::error("recovered {} undelivered message(s) and lost {}; the damaged database is kept as {}", tally.recovered,
             tally.lost, aside.native());
}

std::optional<fs::path> waiting_replacement(const fs::path& file) {
  const auto prefix = marked(file.filename(), finished_mark, "").native();
  for (const auto& entry : fs::directory_iterator(fs::absolute(file).parent_path())) {
    if (entry.path().filename().native().starts_with(prefix)) return entry.path();
  }
  return std::nullopt;
}

bool finish_replacement(const fs::path& file) {
  const auto finished = waiting_replacement(file);
  if (!finished) return false;
  const auto stamp = finished->filename().native().substr(file.filename().native().size() + finished_mark.size());
  sync_parent_directory(*finished);
  for (const char* suffix : suffixes) {
    // If both exist, this one is the empty file that a start makes when it finds none.
    const fs::path from = file.native() + suffix, to = marked(file, damaged_mark, stamp + suffix);
    if (fs::exists(from) && !fs::exists(to)) fs::rename(from, to);
  }
  sync_parent_directory(*finished);
  fs::rename(*finished, file);
  sync_parent_directory(file);
  return true;
}

void set_wal_aside(const fs::path& file, WallTime now) {
  const auto aside = marked(file, damaged_mark, unused_stamp(file, now) + "-wal");
  fs::rename(file.native() + "-wal", aside);
  sync_parent_directory(file);
  log::warning("{} was restored from a copy, so the WAL beside it was another database's; that is kept as {}",
               file.native(), aside.native());
}

}  // namespace outbox::store
