#include "loadgen/ledger.hpp"

#include <gtest/gtest.h>

#include "event_text.hpp"

namespace loadgen {
namespace {

using namespace std::chrono_literals;

class LedgerTest : public testing::Test {
 protected:
  void arrive(std::uint64_t number, Time now = {}) { ledger.receive(event_text(events, number), now); }

  EventSource events{1};
  Ledger ledger{events};
  const Tally& tally = ledger.tally();
};

TEST_F(LedgerTest, IsOwedEachAcknowledgedEventUntilItArrives) {
  ledger.acknowledge(ledger.issue(3, {}));
  arrive(2);
  arrive(0);
  EXPECT_EQ(tally.missing, 1);
  EXPECT_FALSE(ledger.settled());
  arrive(1);
  EXPECT_TRUE(ledger.settled());
}

TEST_F(LedgerTest, LetsAnArrivalOvertakeItsAcknowledgement) {
  const Batch batch = ledger.issue(2, {});
  arrive(0);
  ledger.acknowledge(batch);
  EXPECT_EQ(tally.missing, 1);
  EXPECT_EQ(tally.invented, 0);
}

TEST_F(LedgerTest, DoesNotLetADuplicateStandInForALoss) {
  ledger.acknowledge(ledger.issue(2, {}));
  arrive(0);
  arrive(0);
  EXPECT_EQ(tally.delivered, 1);
  EXPECT_EQ(tally.duplicates, 1);
  EXPECT_EQ(tally.missing, 1);
}

TEST_F(LedgerTest, CatchesEveryFlippedBitAndAnyChangeOfLength) {
  ledger.acknowledge(ledger.issue(1, {}));
  const std::string intact = event_text(events, 0);
  for (std::size_t bit = 0; bit < 8 * intact.size(); ++bit) {
    std::string damaged = intact;
    damaged[bit / 8] ^= 1 << bit % 8;
    ledger.receive(damaged, {});
  }
  ledger.receive(intact + ' ', {});
  ledger.receive(intact.substr(0, intact.size() - 1), {});

  constexpr std::size_t trace_bits = 8 * 32;
  EXPECT_EQ(tally.invented, trace_bits);
  EXPECT_EQ(tally.altered, 8 * intact.size() - trace_bits + 2);
  EXPECT_EQ(tally.missing, 1);
}

TEST_F(LedgerTest, CallsWhatWasNeverSentInvented) {
  ledger.acknowledge(ledger.issue(1, {}));
  arrive(1);
  ledger.receive("", {});
  ledger.receive(event_text(EventSource(2), 0), {});
  EXPECT_EQ(tally.invented, 3);
  EXPECT_EQ(tally.delivered, 0);
}

TEST_F(LedgerTest, CallsARefusedEventInventedWhicheverComesFirst) {
  const Batch batch = ledger.issue(2, {});
  arrive(0);
  ledger.refuse(batch);
  arrive(1);
  EXPECT_EQ(tally.invented, 2);
}

TEST_F(LedgerTest, WantsARequestInDoubtWholeOrNotAtAll) {
  ledger.doubt(ledger.issue(2, {}));
  EXPECT_TRUE(ledger.settled());
  arrive(1);
  EXPECT_EQ(ledger.torn_requests(), 1);
  EXPECT_FALSE(ledger.settled());
  arrive(0);
  EXPECT_TRUE(ledger.settled());
}

TEST_F(LedgerTest, WantsAnEventToKeepItsId) {
  ledger.issue(2, {});
  ledger.observe_id(1, "first");
  ledger.observe_id(1, "first");
  EXPECT_EQ(tally.wrong_ids, 0);
  ledger.observe_id(1, "second");
  EXPECT_EQ(tally.wrong_ids, 1);
  ledger.observe_id(0, "");
  EXPECT_EQ(tally.wrong_ids, 2);
}

TEST_F(LedgerTest, TimesFirstDeliveriesFromTheirOwnRequest) {
  for (Time sent{}; tally.sent < 10'000; sent += 1s) {
    const Batch batch = ledger.issue(10, sent);
    for (std::uint64_t number = batch.first; number < batch.end(); ++number) arrive(number, sent + 5ms);
  }
  arrive(0, Time(1h));
  EXPECT_EQ(ledger.delivery_latency().quantile(0), 5ms);
  EXPECT_EQ(ledger.delivery_latency().max(), 5ms);
}

}  // namespace
}  // namespace loadgen
