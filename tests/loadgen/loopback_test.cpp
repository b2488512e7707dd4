// The producer posts straight to the receiver, which stands in for an agent that delivers before it replies.

#include <stdexcept>

#include <gtest/gtest.h>

#include "loadgen/producer.hpp"
#include "loadgen/receiver.hpp"

namespace loadgen {
namespace {

using namespace std::chrono_literals;

struct Loopback {
  explicit Loopback(const LoadOptions& load, ReceiverOptions receiving = {}, EventShape shape = {})
      : events(1, shape), receiver(loop, ledger, with_ndjson(receiving), 1) {
    receiver.listen();
    producer.emplace(loop, receiver.url(), *protocol, ledger, load);
    EXPECT_TRUE(loop.run_until([this] { return producer->finished(); }, Clock::now() + 60s));
  }

  static ReceiverOptions with_ndjson(ReceiverOptions options) {
    options.format = Format::ndjson;
    return options;
  }

  EventLoop loop;
  EventSource events;
  Ledger ledger{events};
  const Tally& tally = ledger.tally();
  Receiver receiver;
  std::unique_ptr<Protocol> protocol = make_http_protocol(events, {.json_lines = true}, "host");
  std::optional<Producer> producer;
};

TEST(Loopback, SendsExactlyTheMessagesAsked) {
  const Loopback run({.connections = 4, .batch = 7, .messages = 1000});
  EXPECT_EQ(run.tally.sent, 1000);
  EXPECT_EQ(run.tally.delivered, 1000);
  EXPECT_EQ(run.producer->latency().count(), 143);
}

TEST(Loopback, CarriesRequestsLargerThanTheSocketBuffers) {
  const Loopback run({.connections = 1, .batch = 8, .messages = 16}, {}, {.size = 1 << 20});
  EXPECT_EQ(run.tally.delivered, 16);
}

TEST(Loopback, AccountsForEveryEventThroughFaults) {
  const Loopback run({.connections = 8, .batch = 3, .messages = 600}, {.fault_share = 0.3});
  EXPECT_EQ(run.tally.acknowledged, 600);
  EXPECT_GT(run.tally.refused, 0);
  EXPECT_GT(run.tally.delivered, run.tally.acknowledged);
  EXPECT_EQ(run.tally.sent, run.tally.acknowledged + run.tally.refused + run.tally.in_doubt);
  EXPECT_EQ(run.tally.invented, 0);
  EXPECT_TRUE(run.ledger.settled());
}

TEST(Loopback, FixedRateNeverRunsAhead) {
  const Loopback run({.connections = 4, .batch = 10, .rate = 10'000, .messages = 210});
  EXPECT_GE(run.producer->last_acknowledgement() - run.producer->started(), 20ms);
}

TEST(Loopback, FixedRateChargesASlowServerForTheRequestsItHeldUp) {
  // The last request is due after 9 ms, but cannot be answered before 50.
  const Loopback run({.connections = 1, .rate = 1000, .messages = 10}, {.delay = 5ms});
  EXPECT_GE(run.producer->latency().max(), 41ms);
}

TEST(Loopback, ReceiverIsDownUntilItListens) {
  EventLoop loop;
  const EventSource events(1);
  Ledger ledger(events);
  const Receiver receiver(loop, ledger, {}, 1);
  const auto protocol = make_http_protocol(events, {}, "host");
  const Producer producer(loop, receiver.url(), *protocol, ledger, {.messages = 1});
  EXPECT_THROW(loop.run_until([&] { return producer.finished(); }, Clock::now() + 60s), std::runtime_error);
}

}  // namespace
}  // namespace loadgen
