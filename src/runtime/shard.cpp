#include "runtime/shard.hpp"

#include <algorithm>
#include <string>

#include <boost/asio/executor_work_guard.hpp>
#include <pthread.h>
#include <sched.h>

#include "runtime/cpu_quota.hpp"

namespace outbox {

Shard::Shard(std::size_t number)
    : thread_([this, number] {
        pthread_setname_np(pthread_self(), ("shard-" + std::to_string(number)).c_str());
        const auto keep_running = asio::make_work_guard(loop_);
        loop_.run();
      }) {}

void Shard::stop() {
  loop_.stop();
  if (thread_.joinable()) thread_.join();
}

std::size_t default_shard_count() {
  // Past this many, the one store thread is the limit.
  constexpr std::size_t useful_max = 8;
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof cpus, &cpus);
  const std::size_t allowed = CPU_COUNT(&cpus);
  const std::size_t usable = std::min(allowed, cpu_quota().value_or(allowed));
  return std::clamp<std::size_t>(usable, 2, useful_max + 1) - 1;
}

}  // namespace outbox
