#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace outbox {

// The CPUs, rounded up, that this process's control groups allow it, as set by `docker run --cpus`, a Kubernetes limit
// or systemd's CPUQuota. Nothing if there is no limit. `root` holds /proc and /sys.
std::optional<std::size_t> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace outbox
