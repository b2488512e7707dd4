#include "ingest/fixture.hpp"

namespace outbox::test {
namespace {

const Headers structured = typed("application/cloudevents+json; charset=utf-8");
const Headers batched = typed("application/cloudevents-batch+json");

// `more` starts with a comma.
std::string event(std::string_view id, std::string_view more = "") {
  return fmt::format(R"({{"specversion":"1.0","id":"{}","source":"/pumps","type":"reading"{}}})", id, more);
}

Headers binary(const std::string& id, Headers more = {}) {
  more.insert(more.end(), {{"ce-specversion", "1.0"}, {"CE-ID", id}, {"ce-source", "/pumps"}, {"ce-type", "reading"}});
  return more;
}

TEST(CloudEvents, AnEventIsTheSameInAllThreeModes) {
  const EmbeddedAgent agent;
  const auto text = [](std::string_view id) {
    return event(id, R"(,"subject":"é +1","partitionkey":"p7","data":{"v": 1.10})");
  };
  const Headers more{{"ce-subject", "%C3%A9%20+1"}, {"ce-partitionkey", "p7"}};
  const std::array ids{agent.post("/ingest", text("0"), structured).id(),
                       agent.post("/ingest", '[' + text("1") + ']', batched).ids().at(0),
                       agent.post("/ingest", R"({"v": 1.10})", binary("2", more)).id()};
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const Json message = agent.message(ids[i]);
    EXPECT_EQ(message["payload"].raw(), R"({"v": 1.10})");
    EXPECT_EQ(message["content_type"].text(), "application/json");
    EXPECT_EQ(message["topic"].text(), "reading");
    EXPECT_EQ(message["ordering_key"].text(), "p7");
    EXPECT_EQ(message["cloudevent"]["subject"].text(), "é +1");
    EXPECT_EQ(message["cloudevent"]["id"].text(), std::to_string(i));
    EXPECT_EQ(agent.post("/ingest", "other data", binary(std::to_string(i), typed("text/plain"))).id(), ids[i]);
  }
  EXPECT_EQ(agent.count("pending"), 3);
}

TEST(CloudEvents, IdentityIsSourceAndIdTogether) {
  const EmbeddedAgent agent;
  const Response reply = agent.post("/ingest",
                                    R"([{"specversion":"1.0","source":"a","id":"bc","type":"t"},
                                        {"specversion":"1.0","source":"ab","id":"c","type":"t"},
                                        {"specversion":"1.0","source":"a","id":"c","type":"t"},
                                        {"specversion":"1.0","source":"a","id":"bc","type":"t"}])",
                                    batched);
  EXPECT_EQ(reply.json()["accepted"].integer(), 3);
  EXPECT_EQ(reply.ids().back(), reply.ids().front());
}

TEST(CloudEvents, DataBecomesThePayload) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", ""},
      {R"(,"data":{})", "{}"},
      {R"(,"data":"a\nb")", R"("a\nb")"},
      {R"(,"data":"a\nb","datacontenttype":"text/plain")", "a\nb"},
      {R"(,"data_base64":"\/wE=")", "\xFF\x01"},
      {R"(,"data":null,"data_base64":"WzFd","datacontenttype":"application/json","subject":null)", "[1]"},
      {R"(,"data":)" + nested(1024), nested(1024)}};
  const EmbeddedAgent agent;
  for (const auto& [members, payload] : cases) {
    const auto text = event(std::to_string(std::hash<std::string>()(members)), members);
    EXPECT_EQ(agent.post("/ingest/one", text, structured).outcome(), "202 queued") << members;
    EXPECT_EQ(agent.post("/ingest/many", '[' + text + ']', batched).outcome(), "202 queued") << members;
    EXPECT_THAT(agent.take_payloads(), ElementsAre(payload, payload));
  }
}

TEST(CloudEvents, BinaryModeKeepsDataThatIsNotJsonAsItCame) {
  const EmbeddedAgent agent;
  const std::vector<std::string> bodies{"", "plain words", byte_order_mark + "marked words"};
  for (const auto& body : bodies)
    EXPECT_EQ(agent.post("/ingest", body, binary(std::to_string(body.size()))).status, 202);
  EXPECT_EQ(agent.take_payloads(), bodies);
}

TEST(CloudEvents, TheUrlBeatsTheTopicExtensionWhichBeatsTheType) {
  const EmbeddedAgent agent("topics.alerts.priority = 5");
  const auto route = [&](std::string_view target, const std::string& text) {
    const Json message = agent.message(agent.post(target, text, structured).id());
    return message["topic"].text() + ' ' + message["priority"].text();
  };
  EXPECT_EQ(route("/ingest", event("1", R"(,"topic":"alerts")")), "alerts 5");
  EXPECT_EQ(route("/ingest/url", event("2", R"(,"topic":"alerts","priority":7)")), "url 7");
  EXPECT_EQ(route("/ingest", event("3", R"(,"priority":"8")")), "reading 8");
  const std::string odd_type = R"({"specversion":"1.0","id":"1","source":"s","type":"urn:a/b"})";
  EXPECT_EQ(route("/ingest/url", odd_type), "url 100");
  EXPECT_TRUE(refused(agent.post("/ingest", odd_type, structured), "400 invalid_topic", "name one in the URL"));
}

TEST(CloudEvents, InvalidOnesAreRefusedWithTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"id":"1","source":"s","type":"t"})", "specversion is missing"},
      {R"({"specversion":"0.3","id":"1","source":"s","type":"t"})", "1.0"},
      {R"({"specversion":"1.0","id":1,"source":"s","type":"t"})", "id must be a string"},
      {R"({"specversion":"1.0","id":"1","type":"t"})", "source is missing"},
      {event(""), "id is missing"},
      {event(std::string(1025, 'i')), "1,024"},
      {event("1", R"(,"id":"2")"), "twice"},
      {event("1", R"(,"priority":256)"), "priority"},
      {event("1", R"(,"data_base64":"!!!!")"), "base64"},
      {event("1", R"(,"data":1,"data_base64":"Mg==")"), "both"},
      {event("1", R"(,"a b":1)"), "attribute name"},
      {event("1", R"(,"datacontenttype":"a\r\nb: c")"), "control character"},
      {"7", "not a JSON object"}};
  const EmbeddedAgent agent;
  for (const auto& [text, words] : cases) {
    EXPECT_TRUE(refused(agent.post("/ingest", text, structured), "400 invalid_event", words));
    EXPECT_EQ(agent.post("/ingest", '[' + event("ok") + ',' + text + ']', batched).json()["index"].raw(), "1") << text;
  }
  EXPECT_TRUE(refused(agent.post("/ingest", event("1"), batched), "400 invalid_event", "array"));
  EXPECT_TRUE(refused(agent.post("/ingest", "1", {{"ce-id", "1"}}), "400 invalid_event", "specversion"));
  EXPECT_EQ(agent.post("/ingest", event("1", R"(,"priority":1,"partitionkey":"k")"), structured).outcome(),
            "400 priority_with_ordering_key");
  EXPECT_EQ(agent.count("pending"), 0);
}

TEST(CloudEvents, ABatchWithOneUnroutableEventStoresNone) {
  const EmbeddedAgent agent("sinks.default = {type = 'pull', topics = 'reading'}");
  const auto batch = '[' + event("1") + ',' + event("2", R"(,"topic":"other")") + ']';
  EXPECT_TRUE(refused(agent.post("/ingest", batch, batched), "404 no_sink", "other"));
  EXPECT_EQ(agent.post("/ingest", event("1"), structured).outcome(), "202 queued");
}

}  // namespace
}  // namespace outbox::test
