#include "loadgen/protocol.hpp"

#include <stdexcept>

#include <gtest/gtest.h>

#include "event_text.hpp"
#include "loadgen/http.hpp"

namespace loadgen {
namespace {

class ProtocolTest : public testing::Test {
 protected:
  static std::string request(Protocol& protocol, Batch batch) {
    std::string text;
    protocol.append_request(batch, text);
    return text;
  }

  static std::string response(const std::string& status, const std::string& body) {
    return "HTTP/1.1 " + status + "\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
  }

  static void expect_reply_only_when_whole(const Protocol& protocol, std::string_view reply) {
    for (std::size_t size = 0; size < reply.size(); ++size) {
      EXPECT_FALSE(protocol.parse_reply({0, 2}, reply.substr(0, size))) << size;
    }
    EXPECT_EQ(protocol.parse_reply({0, 2}, reply).value().size, reply.size());
  }

  Outcome outcome(const std::string& text) const { return http->parse_reply({0, 1}, text).value().outcome; }

  EventSource events{1};
  std::unique_ptr<Protocol> http = make_http_protocol(events, {}, "host:1");
  std::unique_ptr<Protocol> redis = make_redis_protocol(events, {.topics = {"t"}});
};

TEST_F(ProtocolTest, HttpBatchIsJsonLinesToEachTopicInTurn) {
  http = make_http_protocol(events, {.topics = {"a", "b"}, .headers = {"X-Y: z"}, .json_lines = true}, "host:1");
  const std::string first = request(*http, {5, 2});
  EXPECT_EQ(parse_http(first)->body, event_text(events, 5) + '\n' + event_text(events, 6) + '\n');
  EXPECT_NE(first.find("\r\nContent-Type: application/x-ndjson\r\nX-Y: z\r\n"), std::string::npos);
  EXPECT_TRUE(first.starts_with("POST /ingest/a "));
  EXPECT_TRUE(request(*http, {7, 1}).starts_with("POST /ingest/b "));
}

TEST_F(ProtocolTest, HttpIdempotencyKeyIsTheFirstEventsTrace) {
  http = make_http_protocol(events, {.idempotency_keys = true}, "host:1");
  std::string header = "\r\nIdempotency-Key: ";
  events.append_trace(9, header);
  EXPECT_TRUE(request(*http, {9, 1}).ends_with(header + "\r\n\r\n" + event_text(events, 9)));
}

TEST_F(ProtocolTest, HttpStatusDecidesWhatTheLedgerIsOwed) {
  EXPECT_EQ(outcome(response("202 Accepted", "{}")), Outcome::acknowledged);
  EXPECT_EQ(outcome(response("503 Busy", R"({"code":"overloaded"})")), Outcome::refused);
  EXPECT_EQ(outcome(response("503 Busy", R"({"code":"store_failed"})")), Outcome::in_doubt);
  EXPECT_THROW(outcome(response("404 Not Found", "")), std::runtime_error);
  EXPECT_THROW(outcome(response("200 OK", "")), std::runtime_error);
}

TEST_F(ProtocolTest, RedisBatchIsAPipelineOfTheSameEvents) {
  const std::string opening = "*5\r\n$4\r\nXADD\r\n$1\r\nt\r\n$1\r\n*\r\n$4\r\ndata\r\n$240\r\n";
  EXPECT_EQ(request(*redis, {0, 2}),
            opening + event_text(events, 0) + "\r\n" + opening + event_text(events, 1) + "\r\n");
}

TEST_F(ProtocolTest, RedisErrorIsNotAnAcknowledgement) {
  EXPECT_THROW(redis->parse_reply({0, 2}, "$3\r\n1-0\r\n-OOM no room\r\n"), std::runtime_error);
}

TEST_F(ProtocolTest, RepliesCountOnlyWhenWhole) {
  expect_reply_only_when_whole(*http, response("202 Accepted", "{}"));
  expect_reply_only_when_whole(*redis, "$3\r\n1-0\r\n$3\r\n1-1\r\n");
}

}  // namespace
}  // namespace loadgen
