#include "store/ops/health.hpp"

#include "store/capacity/admission.hpp"

namespace outbox::store {
namespace {

// Past this, growth is noise.
constexpr double forecast_seconds_max = 365.0 * 24 * 3600;

void describe_state(Tables& tables, Status& status) {
  const auto least_urgent = capacity_refusal(tables, 255);
  if (!least_urgent) {
    status.state = tables.pressure.is_evicting ? StorageState::cleaning : StorageState::ok;
    return;
  }
  const auto most_urgent = capacity_refusal(tables, 0);
  status.state = most_urgent ? StorageState::full : StorageState::urgent_only;
  status.failure = most_urgent.value_or(capacity_refusal(tables, default_priority).value_or(*least_urgent)).what();
}

void forecast(Tables& tables, Status& status) {
  const double needed = tables.needed_bytes();
  status.growth_bytes_per_second = tables.pressure.forecast.rate_per_second(tables.now, needed);
  const double room = std::max(static_cast<double>(tables.space.limit_for(default_priority)) - needed, 0.0);
  if (capacity_refusal(tables, default_priority)) {
    status.seconds_until_full = 0;
  } else if (room < status.growth_bytes_per_second * forecast_seconds_max) {
    status.seconds_until_full = room / status.growth_bytes_per_second;
  }
}

std::vector<Incident> read_incidents(Database& database) {
  std::vector<Incident> incidents;
  auto rows = database.query("SELECT at, cause, set_aside, recovered_messages, lost_messages FROM incident");
  for (Incident next; rows.next(next.at, next.cause, next.set_aside, next.recovered_messages, next.lost_messages);) {
    incidents.push_back(next);
  }
  return incidents;
}

}  // namespace

Status storage_status(Tables& tables) {
  Space& space = tables.space;
  space.measure();
  const auto files = tables.database.file_sizes();
  Status status{.used_bytes = space.used(),
                .max_bytes = tables.options.max_size,
                .capacity_bytes = space.capacity(),
                .reusable_bytes = space.reusable(),
                .database_bytes = files.database,
                .wal_bytes = files.wal,
                .free_disk_bytes = space.free_disk(),
                .early_evictions = tables.pressure.early_evictions,
                .incidents = read_incidents(tables.database),
                .dedupe_keys = tables.dedupe.size(),
                .dedupe_window = tables.dedupe.window_in_effect(tables.now)};
  describe_state(tables, status);
  forecast(tables, status);
  return status;
}

}  // namespace outbox::store
