#include <gmock/gmock.h>

#include "core/json/validate.hpp"
#include "deliver/dispatch.hpp"
#include "deliver/formats.hpp"

namespace outbox::deliver {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const Envelope json_reading{.topic = "readings", .content_type = "application/json", .is_json = true};

class WithBatch : public testing::Test {
 protected:
  Record& add(std::string_view payload, const Envelope& envelope = json_reading, std::string_view key = "") {
    Messages& messages = batch.messages;
    batch.tickets.push_back({{7, messages.size()}});
    return messages.records.emplace_back(
        Record{messages.add_bytes(payload), messages.add_bytes(key), messages.add_envelope(envelope)});
  }
  std::vector<Parcel> parcels() const {
    std::vector<Parcel> all;
    all.reserve(batch.tickets.size());
    for (std::size_t i = 0; i < batch.tickets.size(); ++i) all.emplace_back(batch, i);
    return all;
  }

  Batch batch;
};

class Formats : public WithBatch {
 protected:
  // The last message as an event.
  std::string event() const {
    const Parcel parcel(batch, batch.tickets.size() - 1);
    std::string line = encode_lines(Format::cloudevents, {&parcel, 1});
    EXPECT_FALSE(json::scan(line)) << line;
    EXPECT_EQ(line.find('\n'), line.size() - 1);
    return line;
  }
};

TEST_F(Formats, NdjsonLosesLineBreaksAndNothingElse) {
  add("{\r\n  \"note\": \"a\\nb\",\n\t\"big\": 1e999 }\n");
  add("123456789012345678901234567890");
  EXPECT_EQ(encode_lines(Format::ndjson, parcels()),
            "{  \"note\": \"a\\nb\",\t\"big\": 1e999 }\n123456789012345678901234567890\n");
}

TEST_F(Formats, JsonArrayKeepsEveryByte) {
  add("{\n \"a\": 1}");
  EXPECT_EQ(encode_array(Format::json_array, parcels()), "[{\n \"a\": 1}]");
  add("[2]");
  EXPECT_EQ(encode_array(Format::json_array, parcels()), "[{\n \"a\": 1},[2]]");
}

TEST_F(Formats, OnlyTheJsonOnesObjectToOtherPayloads) {
  add("plain words", {"notes", "text/plain"});
  add(R"({"is":"json"})", {"notes", "text/plain"});
  for (const Format format : {Format::ndjson, Format::json_array}) {
    EXPECT_THAT(format_objection(format, {batch, 0}), testing::Optional(HasSubstr("not JSON")));
    EXPECT_FALSE(format_objection(format, {batch, 1}));
  }
  EXPECT_FALSE(format_objection(Format::single, {batch, 0}));
  EXPECT_FALSE(format_objection(Format::cloudevents, {batch, 0}));
}

TEST_F(Formats, APlainMessageIsGivenAnEventsIdentity) {
  add(R"({"a": 1})", json_reading, "pump").sequence = 4;
  EXPECT_EQ(event(), R"({"specversion":"1.0","id":")" + batch.tickets[0].id.text() +
                         R"(","source":"/outboxd","type":"readings","time":"1970-01-01T00:00:00.000Z",)"
                         R"("topic":"readings","priority":100,"partitionkey":"pump","sequence":"4",)"
                         R"("datacontenttype":"application/json","data":{"a": 1}})"
                         "\n");
}

TEST_F(Formats, EventsUseBase64WhereBytesWouldChange) {
  add("[1,\n2]");
  EXPECT_THAT(event(), HasSubstr(R"("data_base64":"WzEsCjJd")"));
  add(" 1");
  EXPECT_THAT(event(), HasSubstr(R"("data_base64":"IDE=")"));
  add({"\0\xff", 2}, {"blobs"});
  EXPECT_THAT(event(), HasSubstr(R"("priority":100,"data_base64":"AP8=")"));
}

TEST_F(Formats, AnEventKeepsItsOwnAttributes) {
  using Kind = Attribute::Kind;
  Envelope envelope = json_reading;
  envelope.attributes = {{Kind::event_text, "id", "e-1"},   {Kind::event_text, "source", "/pump"},
                         {Kind::event_text, "type", "hot"}, {Kind::event_literal, "level", "3"},
                         {Kind::meta, "site-id", "north"},  {Kind::meta, "level", "high"},
                         {Kind::meta, "data", "x"}};
  add("1", envelope);
  EXPECT_THAT(event(), HasSubstr(R"("outboxid":")" + batch.tickets[0].id.text() +
                                 R"(","id":"e-1","source":"/pump","type":"hot","level":3,)"
                                 R"("siteid":"north","metalevel":"high","metadata":"x",)"));
  EXPECT_THAT(event(), Not(HasSubstr("/outboxd")));
}

TEST_F(WithBatch, AnEventCannotCarryAKeyThatIsNotText) {
  add("1", json_reading, "caf\xE9");
  EXPECT_TRUE(format_objection(Format::cloudevents, {batch, 0}));
  EXPECT_FALSE(format_objection(Format::single, {batch, 0}));
}

// Objects to the payload "odd", and is never asked to send.
class Picky final : public Driver {
 public:
  explicit Picky(bool batches) : batches_(batches) {}
  Batching batching() const override { return batches_ ? Batching::together : Batching::none; }
  std::optional<std::string> objection(const Parcel& parcel) const override {
    return parcel.payload == "odd" ? std::optional("too odd") : std::nullopt;
  }
  Task<Results> send(std::span<const Parcel> /*parcels*/) override { return {}; }
  Task<Verdict> probe() override { return {}; }
  void abort() override {}

 private:
  bool batches_;
};

class Dispatching : public WithBatch {
 protected:
  // Each report as its outcome and payloads.
  std::vector<std::string> reports(Dispatch& dispatch) const {
    constexpr std::array outcomes{"delivered", "unavailable", "failed", "rejected", "released"};
    std::vector<std::string> texts;
    for (const store::Report& report : dispatch.take_reports()) {
      std::string& text = texts.emplace_back(outcomes.at(static_cast<std::size_t>(report.verdict.outcome)));
      if (report.as_one) text += " together";
      if (report.verdict.unsent) text += " unsent";
      for (const MessageId& id : report.ids) text.append(" ").append(batch.messages.payload(id.position));
    }
    return texts;
  }

  const Picky singles{false}, batches{true};
};

TEST_F(Dispatching, AMessageThatIsNotDeliveredStopsOnlyItsKey) {
  add("pump1", json_reading, "pump");
  add("valve", json_reading, "valve");
  add("elsewhere", {"other"}, "pump");
  add("pump2", json_reading, "pump");
  Dispatch dispatch(batch, singles);
  for (auto sent = dispatch.next(); !sent.empty(); sent = dispatch.next()) {
    ASSERT_EQ(sent.size(), 1U);
    dispatch.conclude(for_all({sent[0].payload == "pump1" ? Outcome::rejected : Outcome::delivered}));
  }
  EXPECT_THAT(reports(dispatch), ElementsAre("rejected pump1", "delivered valve elsewhere", "released pump2"));
}

TEST_F(Dispatching, ABatchGoesWithoutWhatItsFormatCannotCarry) {
  for (const auto* payload : {"before", "odd", "after"}) add(payload, json_reading, "pump");
  add("free");
  Dispatch dispatch(batch, batches);
  EXPECT_EQ(dispatch.next().size(), 2U);
  dispatch.conclude(for_all({Outcome::failed}));
  EXPECT_TRUE(dispatch.next().empty());
  EXPECT_THAT(reports(dispatch), ElementsAre("rejected unsent odd", "released after", "failed together before free"));
}

TEST_F(Dispatching, EachResultCoversItsOwnMessagesAndTheOthersGoBack) {
  for (const auto* payload : {"a", "b", "c", "d", "e"}) add(payload);
  Dispatch dispatch(batch, batches);
  dispatch.next();
  dispatch.conclude({{{Outcome::delivered}, {0, 3}, false}, {{Outcome::failed}, {1, 4}, true}});
  EXPECT_THAT(reports(dispatch), ElementsAre("failed together b e", "delivered a d", "released c"));
}

TEST_F(Dispatching, TheRestCanGoBackWhileOneIsInFlight) {
  for (const auto* payload : {"a", "b", "c"}) add(payload);
  Dispatch dispatch(batch, singles);
  dispatch.next();
  dispatch.release_rest();
  EXPECT_THAT(reports(dispatch), ElementsAre("released b c"));
  dispatch.conclude(for_all({}));
  EXPECT_TRUE(dispatch.next().empty());
  EXPECT_THAT(reports(dispatch), ElementsAre("delivered a"));
}

}  // namespace
}  // namespace outbox::deliver
