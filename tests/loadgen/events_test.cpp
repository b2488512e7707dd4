#include "loadgen/events.hpp"

#include <map>
#include <set>
#include <stdexcept>

#include <gtest/gtest.h>
#include <simdjson.h>

#include "event_text.hpp"

namespace loadgen {
namespace {

TEST(Events, AreValidIdentifiableJsonOfExactlyTheSizeAsked) {
  simdjson::dom::parser parser;
  for (std::size_t size = EventShape::size_min; size < 300; ++size) {
    const EventSource events(1, {.size = size});
    for (std::uint64_t number = 0; number < 50; ++number) {
      const std::string event = event_text(events, number);
      ASSERT_EQ(event.size(), size);
      ASSERT_EQ(parser.parse(event).error(), simdjson::SUCCESS) << event;
      ASSERT_EQ(events.identify(event), number) << event;
    }
  }
}

TEST(Events, VaryInEveryField) {
  EventSource events(1);
  simdjson::dom::parser parser;
  std::map<std::string, std::set<std::string>> values;
  for (int count = 0; count < 1000; ++count) {
    std::string event;
    events.append(event);
    const simdjson::dom::object fields = parser.parse(event);
    for (const auto [name, value] : fields) values[std::string(name)].insert(simdjson::minify(value));
  }
  EXPECT_EQ(values.size(), 11);
  EXPECT_EQ(values["trace"].size(), 1000);
  for (const auto& [name, seen] : values) EXPECT_GE(seen.size(), name == "site" || name == "ok" ? 2 : 90) << name;
}

TEST(Events, DependOnlyOnSeedAndNumber) {
  EXPECT_EQ(event_text(EventSource(1), 7), event_text(EventSource(1), 7));
  EXPECT_NE(event_text(EventSource(1), 7), event_text(EventSource(2), 7));
}

TEST(Events, OfAnotherSeedOrCutShortAreNotIdentified) {
  const EventSource events(1);
  EXPECT_EQ(events.identify(event_text(EventSource(2), 0)), std::nullopt);
  EXPECT_EQ(events.identify(event_text(events, 0).substr(0, 100)), std::nullopt);
}

TEST(Events, OfRandomBytesUseEveryByteValue) {
  const EventSource events(1, {.size = 10'001, .kind = PayloadKind::random});
  const std::string event = event_text(events, 3);
  EXPECT_EQ(event.size(), 10'001);
  EXPECT_EQ(std::set(event.begin(), event.end()).size(), 256);
  EXPECT_EQ(events.identify(event), 3);
}

TEST(Events, CannotBeSmallerThanTheirTrace) {
  EXPECT_THROW(EventSource(1, {.size = EventShape::size_min - 1}), std::invalid_argument);
}

}  // namespace
}  // namespace loadgen
