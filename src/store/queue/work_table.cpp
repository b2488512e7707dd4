#include "store/queue/work_table.hpp"

#include <algorithm>
#include <utility>

#define SELECT_WORK                                                                                             \
  "SELECT position, mask, bytes, received, topics, stage, priority, key, attempts, batch_limit, strikes, due, " \
  "tried_at, requeued_at, replay, token, died_at, class, error FROM work "
// SQLite uses a partial index only if the query repeats its condition. The plus keeps it from searching by that range
// instead of by the stage itself, which would sort the whole backlog.
#define BY_TURN "INDEXED BY work_by_turn WHERE +stage <= 2 AND sink = ? "
#define BY_KEY "INDEXED BY work_by_key WHERE key != 0 AND sink = ? "

namespace outbox::store {
namespace {

auto columns(auto& progress) {
  return std::tie(progress.stage, progress.priority, progress.key, progress.attempts, progress.batch_limit,
                  progress.strikes, progress.due, progress.tried_at, progress.requeued_at, progress.replay,
                  progress.token, progress.died_at, progress.dead_class, progress.error);
}

// Orders the rows of a stage.
std::int64_t rank(const Progress& progress, Stage stage) {
  return stage == Stage::retrying ? progress.due.time_since_epoch().count() : progress.priority;
}

bool is_dead(const Work& row) { return row.progress.stage == Stage::dead; }

void count_in(SinkCounters& counters, const Work& row, int sign) {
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
}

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
  count_in(counters, row, sign);
  if (row.segment < audited_below_) count_in(audited_, row, sign);
  changed = true;
}

void WorkTable::start_audit() {
  audited_ = {};
  audited_below_ = 0;
}

void WorkTable::audit(SegmentId segment, const std::vector<Work>& rows) {
  for (const Work& row : rows) count_in(audited_, row, +1);
  audited_below_ = segment + 1;
}

std::size_t WorkTable::finish_audit() {
  using Counters = SinkCounters;
  std::size_t repaired = 0;
  for (const auto counter : {&Counters::pending, &Counters::leased, &Counters::retrying, &Counters::dead,
                             &Counters::backlog_bytes, &Counters::chain_rows, &Counters::blocked_keys}) {
    if (std::exchange(counters.*counter, audited_.*counter) != audited_.*counter) ++repaired;
  }
  changed |= repaired > 0;
  start_audit();
  return repaired;
}

void WorkTable::insert(const Work& row) {
  if (row.mask.empty()) return;
  const auto write = [&](const auto&... rest) {
    database_.run("INSERT INTO work VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", sink_,
                  is_dead(row), row.position(), Blob{row.mask.stored()}, row.bytes, row.received, row.topics,
                  rank(row.progress, row.progress.stage), rest...);
  };
  std::apply(write, columns(row.progress));
  count(row, +1);
}

void WorkTable::insert_after(const std::optional<Work>& last, Work row) {
  if (last && last->segment == row.segment && last->progress == row.progress) {
    erase(*last);
    row.join(*last);
  }
  insert(row);
}

void WorkTable::absorb_alike(Work& row) {
  const auto traits = [](const Progress& of) {
    return std::tuple(
        std::tie(of.key, of.priority, of.attempts, of.batch_limit, of.requeued_at, of.replay, of.dead_class, of.error),
        of.tried_at == Instant{});
  };
  if (row.progress.key != 0) return;
  for (const Work& other : in_segment(row.segment, is_dead(row))) {
    if (other.progress.stage == Stage::leased || traits(other.progress) != traits(row.progress)) continue;
    erase(other);
    return row.join(other);
  }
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

WorkRows WorkTable::dead_by_age() {
  return {database_, SELECT_WORK "INDEXED BY work_by_death WHERE dead = 1 AND sink = ? ORDER BY due", sink_};
}

std::vector<Work> WorkTable::in_segment(SegmentId segment) {
  auto rows = in_segment(segment, false);
  std::ranges::move(in_segment(segment, true), std::back_inserter(rows));
  return rows;
}

Mask WorkTable::members(SegmentId segment) {
  Mask members;
  for (const Work& row : in_segment(segment)) members = members | row.mask;
  return members;
}

SegmentId WorkTable::first_held(SegmentId start) {
  SegmentId first = no_segment;
  for (const bool dead : {false, true}) {
    if (const auto row = from(start, dead).next()) first = std::min(first, row->segment);
  }
  return first;
}

SegmentId WorkTable::first_waiting(SegmentId start, SegmentId end, std::uint64_t topics) {
  Position first = position_in(end);
  database_
      .query(
          "SELECT position FROM work WHERE sink = ? AND dead = 0 AND position >= ? AND position < ? AND topics & ? "
          "AND stage != 2 ORDER BY position LIMIT 1",
          sink_, position_in(start), position_in(end), topics)
      .next(first);
  return segment_of(first);
}

bool WorkTable::holds_less_urgent(std::uint64_t topic, Priority priority) {
  return database_.number("SELECT 1 FROM work " BY_TURN "AND stage IN (0, 2) AND rank > ? AND topics & ?", sink_,
                          priority, topic) != 0;
}

}  // namespace outbox::store
