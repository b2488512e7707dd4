#include "ingest/fixture.hpp"
#include "support/receiver.hpp"

namespace outbox::test {
namespace {

using namespace std::string_literals;

TEST(Payloads, AllThatTheGrammarAllowsIsDeliveredByteForByte) {
  const std::vector<std::string> documents{"123456789012345678901234567890",
                                           "[1e999,-0,-0.0E-999,1.10]",
                                           R"({"nul":"\u0000","lone":"\ud83d","pair":"\uD83D\uDE00","slash":"\/"})",
                                           R"({"a":1,"a":2,"":0})",
                                           " \r\n\t{ \"spaced\" : [ ] }\n",
                                           "\"é€😀\x7f\xEF\xBF\xBF\"",
                                           "false",
                                           "0",
                                           R"("")",
                                           "[null]",
                                           "[[]]",
                                           nested(1024),
                                           '"' + std::string(2 * MiB, 'x') + '"'};
  const Receiver receiver;
  const EmbeddedAgent agent(
      fmt::format("sinks.default = {{type = 'http', url = '{}', concurrency = 1}}", receiver.url()));
  for (const auto& document : documents) EXPECT_EQ(agent.post("/ingest", document).outcome(), "202 queued");
  ASSERT_TRUE(eventually([&] { return receiver.request_count() == documents.size(); }));
  EXPECT_TRUE(receiver.accepted_bodies() == documents);
}

TEST(Payloads, InvalidJsonIsRefusedWithPlaceAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{\n  \"é\": 1,}", "line 2, column 10"},
      {R"({"a":1)", "ends too early"},
      {"{'a':1}", "double quotes"},
      {"[01]", "start with 0"},
      {"[1.]", "digit"},
      {"[yes]", "expected a value"},
      {"[-Infinity]", "no NaN or Infinity"},
      {"[1, ]", "trailing comma"},
      {"```json", "Markdown"},
      {"[\"a\tb\"]", "control character"},
      {R"(["\x"])", "escape"},
      {"[1] 2", "more text follows"},
      {"[1] // note", "no comments"},
      {"[\"caf\xE9\"]", "not UTF-8"},
      {"[\"\xED\xA0\xBD\"]", "not UTF-8"},
      {"\xFF\xFE[\0001\0]\0"s, "not UTF-8"},
      {"[\0001\0]\0"s, "not UTF-8"},
      {"[1]\r\n[2]\r\n", "JSON Lines"},
      {"\x1F\x8B\x08", "Content-Encoding: gzip"},
      {byte_order_mark + byte_order_mark + "[1]", "column 1"},
      {nested(1025), "1,024"},
      {std::string(1025, '[') + std::string(1025, ']'), "1,024"},
      {std::string(100'000, '['), "1,024"}};
  const EmbeddedAgent agent;
  for (const auto& [body, words] : cases) EXPECT_TRUE(refused(agent.post("/ingest", body), "400 invalid_json", words));
  EXPECT_EQ(agent.count("pending"), 0);
  EXPECT_EQ(agent.metric(R"(outbox_ingest_refusals_total{code="invalid_json"})"), cases.size());
}

TEST(Payloads, EmptyOnesAreRefused) {
  const EmbeddedAgent agent;
  for (const std::string body : {"", " \r\n", "{}", "[]", "null", " {\n} ", "[ \t]\n", "\nnull ", "\xEF\xBB\xBF"}) {
    EXPECT_EQ(agent.post("/ingest", body).outcome(), "400 empty_payload") << body;
    EXPECT_EQ(agent.post("/ingest?split=true", body).outcome(), "400 empty_payload") << body;
  }
  EXPECT_EQ(agent.post_lines("/ingest", "\n \r\n").outcome(), "400 empty_payload");
  EXPECT_EQ(agent.post("/ingest", "", typed("text/plain")).outcome(), "400 empty_payload");
}

TEST(Payloads, TheContentTypeDecidesHowABodyIsRead) {
  const EmbeddedAgent agent;
  const std::string body = byte_order_mark + "[1]\n[2]";
  for (const auto* type : {"application/json", "Application/JSON ; charset=UTF-8", "application/vnd.api+JSON;v=1"}) {
    EXPECT_EQ(agent.post("/ingest", body, typed(type)).outcome(), "400 invalid_json") << type;
    EXPECT_EQ(agent.message(agent.post("/ingest", byte_order_mark + "[1]", typed(type)).id())["content_type"].text(),
              type);
    EXPECT_THAT(agent.take_payloads(), ElementsAre("[1]"));
  }
  for (const auto* type : {"application/x-ndjson", "application/ndjson; charset=utf-8", "APPLICATION/JSONL"}) {
    EXPECT_EQ(agent.post("/ingest", body, typed(type)).status, 202);
    EXPECT_THAT(agent.take_payloads(), ElementsAre("[1]", "[2]")) << type;
  }
  for (const auto* type : {"text/plain", "application/x-www-form-urlencoded", "application/json-seq", ""}) {
    EXPECT_EQ(agent.post("/ingest", body, typed(type)).status, 202);
    EXPECT_THAT(agent.take_payloads(), ElementsAre(body)) << type;
  }
  EXPECT_EQ(Wire(agent.ingest_address).round_trip(format_request("POST", "/ingest", "\0\xFF{"s)).status, 202);
  EXPECT_THAT(agent.take_payloads(), ElementsAre("\0\xFF{"s));
}

TEST(Batches, LinesMayHaveAnyEndingAndGetIdsInOrder) {
  const EmbeddedAgent agent;
  const Response reply = agent.post_lines("/ingest", "\r\n[1]\r\n\n  \n\"a\\nb\"\n" + byte_order_mark + "3");
  EXPECT_EQ(reply.outcome(), "202 queued");
  EXPECT_EQ(reply.json()["accepted"].integer(), 3);
  EXPECT_EQ(reply.json()["duplicates"].integer(), 0);
  std::vector<std::string> payloads;
  for (const auto& id : reply.ids()) payloads.push_back(payload_of(agent.message(id)));
  EXPECT_THAT(payloads, ElementsAre("[1]", R"("a\nb")", "3"));
}

TEST(Batches, SplitTakesTheElementsOfATopLevelArray) {
  const EmbeddedAgent agent;
  const std::vector<std::string> elements{R"({"a" : "],\\"})", "1e999", R"("\"")", "[1,[2]]", "true", nested(1024)};
  std::string body = " [";
  for (const auto& element : elements) body += "\n " + element + (element == elements.back() ? " ]\n" : " ,");
  EXPECT_EQ(agent.post("/ingest/t?x=1&split=true", body).ids().size(), elements.size());
  EXPECT_EQ(agent.take_payloads(), elements);

  EXPECT_EQ(agent.post("/ingest?split=false", "[1,2]").status, 202);
  EXPECT_EQ(agent.post("/ingest?split=true", R"({"a":1})").ids().size(), 1);
  EXPECT_THAT(agent.take_payloads(), ElementsAre("[1,2]", R"({"a":1})"));
  EXPECT_TRUE(refused(agent.post("/ingest?split=true", '[' + nested(1025) + ']'), "400 invalid_json", "1,024"));
  EXPECT_TRUE(refused(agent.post("/ingest?split=perhaps", "[1]"), "400 invalid_request", "split"));
  EXPECT_TRUE(refused(agent.post("/ingest?split=true", "[1]", typed("text/plain")), "400 invalid_header", "split"));
}

TEST(Batches, OneBadMessageRefusesAllAndIsNamed) {
  const EmbeddedAgent agent("ingest.max_message_size = 16");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{oops}", "400 invalid_json"}, {"{ }", "400 empty_payload"}, {nested(8), "413 too_large"}};
  for (const auto& [bad, outcome] : cases) {
    const Response lines = agent.post_lines("/ingest", "[1]\r\n\r\n" + bad + "\r\n[2]");
    EXPECT_TRUE(refused(lines, outcome, "line 3"));
    EXPECT_EQ(lines.json()["line"].raw(), "3");
    const Response elements = agent.post("/ingest?split=true", "[1,2," + bad + ",3]");
    EXPECT_EQ(elements.outcome(), outcome);
    EXPECT_EQ(elements.json()["index"].raw(), "2") << elements;
  }
  EXPECT_TRUE(refused(agent.post_lines("/ingest", "{\n  \"a\": 1\n}"), "400 invalid_json", "each value on one line"));
  EXPECT_TRUE(refused(agent.post_lines("/ingest", "[1]\r[2]\r"), "400 invalid_json", "carriage return"));
  EXPECT_EQ(agent.count("pending"), 0);
}

TEST(Batches, HoldAHundredThousandMessagesAtMost) {
  const EmbeddedAgent agent;
  EXPECT_TRUE(refused(agent.post_lines("/ingest", repeated("1\n", 100'001)), "413 too_large", "100,000"));
  EXPECT_TRUE(
      refused(agent.post("/ingest?split=true", '[' + repeated("1,", 100'000) + "1]"), "413 too_large", "100,000"));
  EXPECT_EQ(agent.post_lines("/ingest", repeated("1\n", 100'000)).status, 202);
  EXPECT_EQ(agent.count("pending"), 100'000);
}

}  // namespace
}  // namespace outbox::test
