#include "store/capacity/space.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace outbox::store {
namespace {

using Bytes = std::uint64_t;
constexpr Bytes page = Database::page_size;

// The WAL is checkpointed at two thirds of this, so that ordinary commits only overwrite.
constexpr Bytes wal_allocated_max = 6 * MiB;
constexpr Bytes transaction_max = 16 * MiB;
// Takes the largest request that can be configured.
constexpr Bytes wal_room_max = 160 * MiB;

Bytes growth_step(Bytes size) { return std::clamp<Bytes>(size / 16, 64 * KiB, 16 * MiB); }

}  // namespace

void Space::load() {
  const Bytes max_size = options_.max_size;
  wal_room_ = std::clamp(max_size / 8, std::min<Bytes>(768 * KiB, max_size / 2), wal_room_max);
  look_at_disk();
  wal_allocated_ = std::min({wal_allocated_max, wal_room_, disk_size_ / 8});
  database_.run_script(fmt::format("PRAGMA journal_size_limit = {}", std::min(wal_room_, transaction_max)));
  measure();
  allocated_ = std::max(database_.file_sizes().database, extent_);
  // Even within min_free: without a reserve, the store could not drain once the disk is full.
  const Bytes size = used_ < database_max() ? std::min(with_reserve(used_), database_max()) : with_reserve(used_);
  if (!allocate(std::max(allocated_, size / page * page))) allocate(allocated_);
}

void Space::begin(Instant now) {
  now_ = now;
  written_at_begin_ = log_.bytes_written();
  if (now - disk_seen_at_ >= 1s) look_at_disk();
}

void Space::look_at_disk() {
  std::error_code unknown;
  const auto disk = std::filesystem::space(options_.file, unknown);  // each figure is the largest number if unknown
  disk_size_ = std::min<Bytes>(disk.capacity, INT64_MAX);
  free_disk_ = std::min<Bytes>(disk.available, INT64_MAX);
  disk_seen_at_ = now_;
}

void Space::measure() {
  extent_ = database_.number("PRAGMA page_count") * page;
  used_ = extent_ - database_.number("PRAGMA freelist_count") * page + log_.bytes_unwritten();
}

void Space::prepare_commit() {
  measure();
  const Bytes wal = std::max(wal_room_, wal_bytes());
  grow_to_hold(used_, files_max() - std::min(wal, files_max()));
  if (extent_ > allocated_ && !allocate(extent_)) throw StoreError("the disk is full", StoreError::Kind::disk_full);
}

Bytes Space::reserve_for(Bytes size) const {
  return std::clamp(size / 32, std::min<Bytes>(256 * KiB, options_.max_size / 16), Bytes{16 * MiB});
}

Bytes Space::capacity() const {
  const Bytes size = std::min(database_max(), disk_max());
  return size - std::min(size, reserve_for(size));
}

Bytes Space::capacity_max() const { return std::min(database_max(), disk_size_); }

Bytes Space::share(double fraction) const { return static_cast<Bytes>(fraction * static_cast<double>(capacity())); }

bool Space::is_scarce() const { return used_ > capacity() + reserve_for(used_) / 4 || now_ < scarce_until_; }

Bytes Space::limit_for(Priority priority) const {
  double fraction = 1;
  for (const Tier& tier : options_.tiers) {
    if (priority > tier.max_priority) fraction = std::min(fraction, tier.above);
  }
  return share(fraction);
}

Shortage Space::shortage(Bytes bytes, Priority priority) const {
  if (used_ + bytes <= limit_for(priority)) return Shortage::none;
  if (disk_max() < database_max()) return Shortage::disk;
  return used_ + bytes <= capacity() ? Shortage::tier : Shortage::size;
}

Shortage Space::take(Bytes bytes, Priority priority) {
  if (const auto found = shortage(bytes, priority); found != Shortage::none) return found;
  Bytes size_max = database_max();
  // A request is in the WAL before it is in the database, and for a moment in both.
  if (bytes > wal_allocated_ / 8) {
    const Bytes wal = wal_bytes() + log_.open_segment().content_bytes() + bytes;
    if (wal > wal_room_) {
      size_max = files_max() - std::min(wal, files_max());
      if (std::max(allocated_, with_reserve(bytes)) > size_max) return Shortage::wal;
      if (with_reserve(used_ + bytes) > size_max) return Shortage::size;
    }
    const Bytes wal_growth = wal - std::min(wal, wal_allocated_);
    if (wal_growth > growth_max()) return Shortage::wal_on_disk;
    size_max = std::min(size_max, disk_max() - wal_growth);
  }
  if (!grow_to_hold(used_ + bytes, size_max)) return Shortage::disk;
  used_ += bytes;
  return Shortage::none;
}

bool Space::grow_to_hold(Bytes bytes, Bytes size_max) {
  const Bytes needed = with_reserve(bytes);
  if (needed <= allocated_ + page) return true;
  look_at_disk();
  const Bytes size = std::min({needed + growth_step(needed), size_max, disk_max()}) / page * page;
  return size > allocated_ && allocate(size) && needed <= size + page;
}

bool Space::allocate(Bytes size) {
  const bool has_room = database_.allocate(size, wal_allocated_);
  if (has_room) allocated_ = size;
  look_at_disk();
  return has_room;
}

Bytes Space::written_in_transaction() const {
  return log_.bytes_written() - written_at_begin_ + log_.bytes_unwritten();
}

bool Space::is_transaction_full() const {
  const bool wal_may_grow = growth_max() >= 2 * transaction_max;
  return written_in_transaction() >= std::min(transaction_max, (wal_may_grow ? wal_room_ : wal_allocated_) / 4);
}

bool Space::needs_checkpoint() const {
  return wants_checkpoint_ || database_.wal_pages() * page >= std::min(wal_allocated_ * 2 / 3, wal_room_ / 4);
}

Bytes Space::smallest_size() const { return (with_reserve(used_) + growth_step(used_)) / page * page; }

std::optional<Bytes> Space::size_after_peak() const {
  const auto usual = static_cast<Bytes>(options_.cleanup.start * static_cast<double>(database_max()));
  const Bytes size = std::max(smallest_size(), usual / page * page);
  // After max_size was lowered, the file follows the backlog down.
  if (allocated_ > database_max()) {
    return size <= database_max() || allocated_ > size + growth_step(size) ? std::optional(size) : std::nullopt;
  }
  // Otherwise moving pages would only slow the drain.
  return size <= usual && allocated_ > usual + 2 * growth_step(usual) ? std::optional(size) : std::nullopt;
}

std::uint64_t Space::shrink_towards(Bytes size) {
  measure();
  size = std::max(size, smallest_size());
  if (extent_ > size) {
    // Each page that moves writes about three.
    const Bytes pages = std::min({(extent_ - size) / page, wal_allocated_ / page / 16 + 1, Bytes{64}});
    const Bytes before = extent_;
    database_.run_script(fmt::format("PRAGMA incremental_vacuum({})", pages));
    measure();
    if (extent_ > size && extent_ < before) return (extent_ - size) / page;
  }
  if (std::max(size, extent_) < allocated_ && allocate(std::max(size, extent_))) request_checkpoint();
  return 0;
}

}  // namespace outbox::store
