#pragma once

#include <thread>

#include "ingest/fixture.hpp"

namespace outbox::test {

// The real binary with its default limits and 1 GiB of memory. All through a test another client posts small
// messages, and each must be accepted.
class Limits : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  // The peak of resident memory must stay under 1 GiB whatever this is.
  void cap_address_space(std::uint64_t bytes) const;
  // Returns once the agent has read all that was sent to it.
  void wait_until_read() const;
  // Whether this process and the agent may have that many sockets.
  static bool allow_connections(std::size_t count);

  AgentProcess agent{"[topics.keyed]\ndedupe_key = 'content'\nordering_key = '/key'"};

 private:
  std::atomic<std::size_t> served_ = 0;
  std::jthread bystander_;
};

}  // namespace outbox::test
