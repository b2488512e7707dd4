#include "store/queue/work_table.hpp"

#define SELECT_WORK                                                                                             \
  "SELECT position, mask, bytes, received, topics, stage, priority, key, attempts, batch_limit, strikes, due, " \
  "tried_at, requeued_at, token, died_at, class, error FROM work "
// SQLite uses a partial index only if the query repeats its condition. The plus keeps it from searching by that range
// instead of by the stage itself, which would sort the whole backlog.
#define BY_TURN "INDEXED BY work_by_turn WHERE +stage <= 2 AND sink = ? "
#define BY_KEY "INDEXED BY work_by_key WHERE key != 0 AND sink = ? "

namespace outbox::store {
namespace {

auto columns(auto& progress) {
  return std::tie(progress.stage, progress.priority, progress.key, progress.attempts, progress.batch_limit,
                  progress.strikes, progress.due, progress.tried_at, progress.requeued_at, progress.token,
                  progress.died_at, progress.dead_class, progress.error);
}

// Orders the rows of a stage.
std::int64_t rank(const Progress& progress, Stage stage) {
  return stage == Stage::retrying ? progress.due.time_since_epoch().count() : progress.priority;
}

bool is_dead(const Work& row) { return row.progress.stage == Stage::dead; }

}  // namespace

std::optional<Work> WorkRows::next() {
  Work row;
  Position position = 0;
  Blob mask;
  const auto read = [&](auto&... rest) {
    return rows_.next(position, mask, row.bytes, row.received, row.topics, rest...);
  };
  if (!std::apply(read, columns(row.progress))) return std::nullopt;
  row.segment = segment_of(position);
  row.mask = Mask::from_stored(index_of(position), mask.bytes);
  return row;
}

std::vector<Work> WorkRows::take(std::size_t count_max) {
  std::vector<Work> taken;
  for (std::optional<Work> row; taken.size() < count_max && (row = next());) taken.push_back(std::move(*row));
  return taken;
}

void WorkTable::count(const Work& row, int sign) {
  const auto add = [sign](std::uint64_t& counter, std::uint64_t amount) { counter += sign > 0 ? amount : -amount; };
  const auto state = row.progress.state();
  add(state == State::pending    ? counters.pending
      : state == State::leased   ? counters.leased
      : state == State::retrying ? counters.retrying
                                 : counters.dead,
      row.mask.size());
  if (!is_dead(row)) add(counters.backlog_bytes, row.bytes);
  if (row.progress.key != 0) add(counters.chain_rows, 1);
  if (row.progress.key != 0 && is_dead(row)) add(counters.blocked_keys, 1);
  changed = true;
}

void WorkTable::insert(const Work& row) {
  if (row.mask.empty()) return;
  const auto write = [&](const auto&... rest) {
    database_.run("INSERT INTO work VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", sink_,
                  is_dead(row), row.position(), Blob{row.mask.stored()}, row.bytes, row.received, row.topics,
                  rank(row.progress, row.progress.stage), rest...);
  };
  std::apply(write, columns(row.progress));
  count(row, +1);
}

void WorkTable::insert_after(const std::optional<Work>& last, Work row) {
  if (last && last->segment == row.segment && last->progress == row.progress) {
    erase(*last);
    row.mask = row.mask | last->mask;
    row.bytes += last->bytes;
    row.received = std::min(row.received, last->received);
    row.topics |= last->topics;
  }
  insert(row);
}

void WorkTable::erase(const Work& row) {
  database_.run("DELETE FROM work WHERE sink = ? AND dead = ? AND position = ?", sink_, is_dead(row), row.position());
  count(row, -1);
}

void WorkTable::set_stage(const Work& row, Stage stage) {
  database_.run("UPDATE work SET stage = ?, rank = ? WHERE sink = ? AND dead = 0 AND position = ?", stage,
                rank(row.progress, stage), sink_, row.position());
}

WorkRows WorkTable::ready(const ReadyFilter& filter) {
  return {database_, SELECT_WORK BY_TURN "AND stage = 0 AND topics & ? AND tried_at <= ? ORDER BY rank, position",
          sink_, filter.topics, filter.not_tried_after};
}

WorkRows WorkTable::retrying(Instant tried_before) {
  return {database_, SELECT_WORK BY_TURN "AND stage = 1 AND tried_at < ? ORDER BY rank, position", sink_, tried_before};
}

WorkRows WorkTable::leased() { return {database_, SELECT_WORK BY_TURN "AND stage = 2", sink_}; }

WorkRows WorkTable::chain(Key key) {
  return {database_, SELECT_WORK BY_KEY "AND key = ? ORDER BY position", sink_, key};
}

WorkRows WorkTable::chain_in(Key key, SegmentId segment) {
  return {database_,
          SELECT_WORK BY_KEY "AND key = ? AND position >= ? AND position < ?",
          sink_,
          key,
          position_in(segment),
          position_in(segment + 1)};
}

std::optional<Work> WorkTable::chain_tail(Key key) {
  return WorkRows(database_, SELECT_WORK BY_KEY "AND key = ? ORDER BY position DESC", sink_, key).next();
}

std::optional<Work> WorkTable::ready_tail(Priority priority, SegmentId segment) {
  return WorkRows(database_, SELECT_WORK BY_TURN "AND stage = 0 AND rank = ? AND position >= ? ORDER BY position DESC",
                  sink_, priority, position_in(segment))
      .next();
}

WorkRows WorkTable::from(SegmentId segment, bool dead) {
  return {database_, SELECT_WORK "WHERE sink = ? AND dead = ? AND position >= ? ORDER BY position", sink_, dead,
          position_in(segment)};
}

std::vector<Work> WorkTable::in_segment(SegmentId segment, bool dead) {
  std::vector<Work> found;
  auto rows = from(segment, dead);
  for (auto row = rows.next(); row && row->segment == segment; row = rows.next()) found.push_back(std::move(*row));
  return found;
}

WorkRows WorkTable::blocking() { return {database_, SELECT_WORK BY_KEY "AND dead = 1", sink_}; }

bool WorkTable::holds(SegmentId segment) {
  const auto any = [&](bool dead) {
    return database_.number("SELECT 1 FROM work WHERE sink = ? AND dead = ? AND position >= ? AND position < ?", sink_,
                            dead, position_in(segment), position_in(segment + 1)) != 0;
  };
  return (counters.backlog() > 0 && any(false)) || (counters.dead > 0 && any(true));
}

bool WorkTable::holds_less_urgent(std::uint64_t topic, Priority priority) {
  return database_.number("SELECT 1 FROM work " BY_TURN "AND stage IN (0, 2) AND rank > ? AND topics & ?", sink_,
                          priority, topic) != 0;
}

}  // namespace outbox::store
