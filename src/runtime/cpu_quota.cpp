#include "runtime/cpu_quota.hpp"

#include <fstream>
#include <string>

#include "core/text.hpp"

namespace outbox {
namespace {

namespace fs = std::filesystem;

// A group without a limit says "max" in version 2 and -1 in version 1, or has no such file.
std::optional<std::size_t> quota_of(const fs::path& group, bool is_version_2) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (is_version_2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return (quota + period - 1) / period;
}

}  // namespace

std::optional<std::size_t> cpu_quota(const fs::path& root) {
  std::optional<std::size_t> least;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    std::string_view rest = line;
    take_until(rest, ':');
    const std::string controllers(take_until(rest, ':'));
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;

    // Every ancestor's limit applies. A container may also see its own group at the top, under a longer name.
    const fs::path mount = root / (is_version_2 ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    for (fs::path group = fs::path(rest).relative_path();; group = group.parent_path()) {
      const auto quota = quota_of(mount / group, is_version_2);
      if (quota && (!least || *quota < *least)) least = quota;
      if (group.empty()) break;
    }
  }
  return least;
}

}  // namespace outbox
