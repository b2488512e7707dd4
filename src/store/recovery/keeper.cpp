#include "store/recovery/keeper.hpp"

#include "store/recovery/replacement.hpp"

namespace outbox::store {

Keeper::Keeper(Options options, const Clock& clock)
    : options_(std::move(options)), clock_(clock), lock_(options_.file, DirectoryLock::Use::write) {
  is_replaced_ = finish_replacement(options_.file);
  // First, since opening would drop the WAL's frames from the first bad one on.
  auto cause = find_damage_in_wal();
  lacks_commits_ = cause.has_value();
  try {
    if (!cause) start_engine();
  } catch (const StoreError& error) {
    engine_.reset();
    if (!is_damage(error)) throw;
    cause = error.what();
  }
  is_replaced_ = false;
  if (cause) recover(*cause);
}

std::optional<std::string> Keeper::find_damage_in_wal() {
  if (!std::filesystem::exists(options_.file)) return std::nullopt;
  bool is_wal_damaged = false;
  {
    const Image image(options_.file);
    if (image.owner() != Owner::this_release) return std::nullopt;
    if (image.is_wal_foreign()) set_wal_aside(options_.file, clock_.wall());
    // SQLite would delete the WAL.
    if (image.is_file_empty() && image.has_commits_in_wal()) return "the file is empty, though its WAL has commits";
    if (image.is_file_empty() || image.is_closed()) return std::nullopt;
    is_wal_damaged = image.is_wal_damaged();
  }
  const Notes notes = Notes::read(options_.file);
  if (!is_wal_damaged && !notes.last_commit()) return std::nullopt;
  try {
    if (lacks_commit(notes) && !is_wal_damaged) return "the WAL lacks commits that were acknowledged";
  } catch (const StoreError& error) {
    if (!is_damage(error)) throw;
    return error.what();
  }
  return is_wal_damaged ? std::optional("a frame of the WAL fails its checksum") : std::nullopt;
}

// Also finds out whether another program has the file locked.
bool Keeper::lacks_commit(const Notes& notes) const {
  Database database(options_.file);
  if (database.number("SELECT count(*) FROM sqlite_schema") == 0) return notes.last_commit().has_value();
  std::uint64_t seed = 0;
  Position reached = 0;
  database.query("SELECT hash_seed, max(enrolled, coalesce((SELECT max(position) FROM part) + 1, 0)) FROM meta")
      .next(seed, reached);
  return notes.hash_seed == seed && notes.last_commit() && reached <= notes.last_commit()->begin;
}

bool Keeper::is_damage(const StoreError& error) const {
  if (error.kind != StoreError::Kind::damaged && error.kind != StoreError::Kind::other) return false;
  if (!std::filesystem::exists(options_.file)) return false;
  const Image image(options_.file);
  if (error.kind == StoreError::Kind::damaged) {
    image.refuse_unless_ours();
    return true;
  }
  // A bad first page can make SQLite say anything, and the file look like another's.
  return !image.is_file_empty() && !image.page(1).is_intact && image.owner() == Owner::this_release;
}

void Keeper::recover(const std::string& cause) {
  if (engine_) options_ = engine_->options();
  notes_.reset();
  engine_.reset();
  if (!is_replaced_ && !finish_replacement(options_.file)) {
    replace_damaged(options_.file, cause,
                    {.notes = Notes::read(options_.file),
                     .sinks = options_.sinks,
                     .wall = clock_.wall(),
                     .lacks_commits = lacks_commits_});
  }
  is_replaced_ = true;
  lacks_commits_ = false;
  try {
    start_engine();
  } catch (const StoreError& error) {
    is_replaced_ = error.kind != StoreError::Kind::damaged;
    throw;
  }
}

void Keeper::start_engine() {
  auto engine = std::make_unique<Engine>(options_, clock_);
  notes_.emplace(*engine);
  if (std::exchange(is_replaced_, false)) engine->note_recovered();
  engine_ = std::move(engine);
}

void Keeper::begin() {
  engine_->begin();
  began_at_ = engine_->log_end();
}

void Keeper::commit() {
  engine_->commit();
  if (engine_->appended() > 0 && notes_) notes_->note_commit({began_at_, engine_->log_end(), engine_->appended()});
}

void Keeper::checkpoint_if_due() {
  const bool had_commits = engine_->database().wal_pages() > 0;
  engine_->checkpoint_if_due();
  if (had_commits && engine_->database().wal_pages() == 0 && notes_) notes_->note_checkpoint();
}

void Keeper::finish() {
  begin();
  engine_->save_clock();
  commit();
  engine_->database().checkpoint();
  notes_.emplace(*engine_);
}

}  // namespace outbox::store
