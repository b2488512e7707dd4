#include "runtime/cpu_quota.hpp"

#include <map>

#include <gtest/gtest.h>

#include "support/scratch.hpp"

namespace outbox::test {
namespace {

// `files` are named from /sys/fs/cgroup.
std::optional<std::size_t> quota_with(std::string_view memberships, const std::map<std::string, std::string>& files) {
  const Scratch root;
  const auto write = [&](const std::string& name, std::string_view content) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    root.write(name, content);
  };
  write("proc/self/cgroup", memberships);
  for (const auto& [name, content] : files) write("sys/fs/cgroup/" + name, content);
  return cpu_quota(root.path());
}

TEST(CpuQuota, IsRoundedUp) {
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "400000 100000\n"}}), 4);
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "250000 100000\n"}}), 3);
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "1000 100000\n"}}), 1);
}

TEST(CpuQuota, IsTheLeastOfTheGroupAndItsAncestors) {
  EXPECT_EQ(quota_with("0::/pods/pod/agent\n", {{"pods/cpu.max", "800000 100000\n"},
                                                {"pods/pod/cpu.max", "100000 50000\n"},
                                                {"pods/pod/agent/cpu.max", "max 100000\n"},
                                                {"pods/other/cpu.max", "100000 100000\n"}}),
            2);
}

TEST(CpuQuota, IsFoundInAVersion1Container) {
  EXPECT_EQ(quota_with("5:cpuset:/pinned\n4:cpu,cpuacct:/docker/1f2e\n0::/\n",
                       {{"cpu/cpu.cfs_quota_us", "300000\n"},
                        {"cpu/cpu.cfs_period_us", "100000\n"},
                        {"cpu/pinned/cpu.cfs_quota_us", "100000\n"},
                        {"cpu/pinned/cpu.cfs_period_us", "100000\n"}}),
            3);
}

TEST(CpuQuota, IsAbsentWithoutALimit) {
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(quota_with("1:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}),
            std::nullopt);
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "100000 0\n"}}), std::nullopt);
  EXPECT_EQ(cpu_quota(Scratch().path()), std::nullopt);
}

}  // namespace
}  // namespace outbox::test
