#pragma once

#include "core/refusal.hpp"
#include "store/recovery/backup.hpp"
#include "store/views.hpp"

namespace outbox::store {

// A copy advances between transactions, while its caller can only ask within them. This keeps the outcome meanwhile.
class BackupJob {
 public:
  BackupJob(Database& database, const std::filesystem::path& path) : backup_(database, path) {}

  void advance() {
    try {
      if (!is_done_ && !failure_) is_done_ = backup_.step();
    } catch (const Refusal& refusal) {
      failure_ = refusal;
    }
  }

  // The copy's size, once it is done.
  std::optional<std::uint64_t> poll(JobProgress& job) const {
    if (failure_) throw Refusal(*failure_);
    job.fraction = backup_.progress();
    return is_done_ ? std::optional(backup_.bytes()) : std::nullopt;
  }

 private:
  Backup backup_;
  bool is_done_ = false;
  std::optional<Refusal> failure_;
};

}  // namespace outbox::store
