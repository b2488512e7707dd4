#include <gmock/gmock.h>

#include "deliver/sinks/broker.hpp"

// The bookkeeping that the drivers for brokers share, under answers that no test broker gives on demand.
namespace outbox::deliver {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// One message for each character, which is its key, or '-' for none.
struct Attempt {
  Attempt(Traffic& traffic, std::string_view keys) {
    batch.messages.envelopes.emplace_back();
    for (const char& key : keys) {
      batch.messages.records.push_back({.ordering_key = batch.messages.add_bytes({&key, key == '-' ? 0U : 1U})});
      batch.tickets.emplace_back();
    }
    for (std::size_t i = 0; i < keys.size(); ++i) parcels.emplace_back(batch, i);
    traffic.add(parcels, [this](Results given) { results = std::move(given); });
  }

  std::vector<std::uint32_t> places(Outcome outcome) const {
    const auto found = std::ranges::find(results.value(), outcome, [](const Result& r) { return r.verdict.outcome; });
    return found == results->end() ? std::vector<std::uint32_t>() : found->parcels;
  }

  Batch batch;
  std::vector<Parcel> parcels;
  std::optional<Results> results;
};

std::vector<Traffic::Item*> send_all(Traffic& traffic) {
  std::vector<Traffic::Item*> sent;
  while (Traffic::Item* item = traffic.next()) traffic.mark_sent(*sent.emplace_back(item));
  return sent;
}

TEST(Traffic, WhatFollowsAKeysSetbackIsNotDeliveredEvenIfAcknowledged) {
  Traffic traffic(8);
  const Attempt attempt(traffic, "aaa-");
  const auto first = send_all(traffic);
  ASSERT_EQ(first.size(), 2);
  for (auto* item : first) traffic.answer(*item, {});
  const auto rest = send_all(traffic);
  ASSERT_EQ(rest.size(), 2);
  traffic.answer(*rest[0], {Outcome::failed});
  traffic.answer(*rest[1], {});
  traffic.finish_attempts();
  EXPECT_THAT(attempt.places(Outcome::delivered), ElementsAre(0, 3));
  EXPECT_THAT(attempt.places(Outcome::failed), ElementsAre(1));
}

TEST(Traffic, OnlyWhatWasSentFailsWithTheConnection) {
  Traffic traffic(1);
  const Attempt attempt(traffic, "aabb");
  send_all(traffic);
  traffic.give_up({Outcome::failed});
  EXPECT_THAT(attempt.places(Outcome::failed), ElementsAre(0, 2));
  EXPECT_THAT(attempt.places(Outcome::delivered), IsEmpty());
}

TEST(Traffic, NoMessageDiesOfARejectionSharedWithAnotherAttempt) {
  Traffic traffic(1);
  const Attempt innocent(traffic, "-"), guilty(traffic, "-");
  for (auto* item : send_all(traffic)) traffic.answer(*item, {Outcome::rejected}, true);
  traffic.finish_attempts();
  EXPECT_THAT(innocent.results.value(), IsEmpty());
  EXPECT_THAT(guilty.results.value(), IsEmpty());

  const Attempt guilty_again(traffic, "-"), innocent_again(traffic, "-");
  const auto alone = send_all(traffic);
  ASSERT_EQ(alone.size(), 1);
  traffic.answer(*alone[0], {Outcome::rejected}, false);
  EXPECT_EQ(send_all(traffic).size(), 1);
  traffic.finish_attempts();
  EXPECT_THAT(guilty_again.places(Outcome::rejected), ElementsAre(0));
}

}  // namespace
}  // namespace outbox::deliver
