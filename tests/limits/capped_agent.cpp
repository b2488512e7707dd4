#include "limits/capped_agent.hpp"

#include <sstream>

#include <sys/resource.h>

namespace outbox::test {
namespace {

constexpr std::size_t memory_cap = 1 * GiB;

}  // namespace

// This counts all writable private memory, touched or not, and so is stricter than a container's limit.
void Limits::cap_address_space(std::uint64_t bytes) const {
  const auto pid = static_cast<pid_t>(agent.process->statistic("status", "\nPid:"));
  const rlimit cap{bytes, RLIM_INFINITY};
  ASSERT_EQ(prlimit(pid, RLIMIT_DATA, &cap, nullptr), 0);
}

void Limits::SetUp() {
  // A sanitizer maps terabytes of shadow memory and keeps freed memory aside, so there is neither cap nor peak to
  // check.
  if (!is_sanitized) cap_address_space(memory_cap);
  bystander_ = std::jthread([this](const std::stop_token& stop) {
    Wire wire(agent.ingest_address);
    for (; !stop.stop_requested(); ++served_) {
      const Response reply = wire.round_trip(format_request("POST", "/ingest/bystander", "reading"));
      ASSERT_EQ(reply.status, 202) << "another client got " << reply;
    }
  });
  ASSERT_TRUE(eventually([&] { return served_ > 0 || HasFailure(); }));
}

void Limits::TearDown() {
  const std::size_t before = served_;
  EXPECT_TRUE(eventually([&] { return served_ > before || HasFailure(); }));
  bystander_ = {};
  ASSERT_TRUE(agent.process->is_running()) << agent.log();
  if (is_sanitized) return;
  EXPECT_LT(agent.process->peak_memory(), memory_cap);
  fmt::print("peak memory: {}\n", format_size(agent.process->peak_memory()));
}

void Limits::wait_until_read() const {
  const auto port = fmt::format(":{:04X}", agent.ingest_address.port);
  EXPECT_TRUE(eventually([&] {
    std::size_t queued = 0;
    for (const auto& line : lines_of(read_file("/proc/net/tcp"))) {
      std::string number, local, remote, state, queues;
      std::istringstream(line) >> number >> local >> remote >> state >> queues;
      if (remote.ends_with(port)) queued += std::stoul(queues, nullptr, 16);
      if (local.ends_with(port)) queued += std::stoul(queues.substr(queues.find(':') + 1), nullptr, 16);
    }
    return queued < KiB;  // the other client's
  }));
}

bool Limits::allow_connections(std::size_t count) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  return setrlimit(RLIMIT_NOFILE, &descriptors) == 0 && descriptors.rlim_max > count + 100;
}

}  // namespace outbox::test
