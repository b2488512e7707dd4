#include <stdexcept>

#include <gtest/gtest.h>

#include "loadgen/bodies.hpp"
#include "loadgen/http.hpp"
#include "loadgen/socket.hpp"
#include "loadgen/units.hpp"

namespace loadgen {
namespace {

using Views = std::vector<std::string_view>;

Views payloads(Format format, std::string_view body) {
  Views found{"left over"};
  split_payloads(format, body, found);
  return found;
}

Views message_ids(std::string_view body) {
  Views found{"left over"};
  find_message_ids(body, found);
  return found;
}

TEST(Http, ReadsOneMessageWithHeadersInAnyCase) {
  const std::string request = "POST / HTTP/1.1\r\nCONTENT-length:2\r\noutbox-message-ID:  abc \r\n\r\n{}";
  const std::string input = request + "POST /next";
  const auto message = parse_http(input);
  ASSERT_TRUE(message);
  EXPECT_EQ(message->body, "{}");
  EXPECT_EQ(message->message_id, "abc");
  EXPECT_EQ(message->size, request.size());
}

TEST(Http, ShowsAnExpectationBeforeTheBodyArrives) {
  const auto message = parse_http("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\n");
  ASSERT_TRUE(message);
  EXPECT_TRUE(message->expects_continue);
  EXPECT_EQ(message->body, std::nullopt);
}

TEST(Http, ThrowsOnWhatItWouldMisread) {
  for (const std::string header : {"Transfer-Encoding: chunked", "Content-Encoding: gzip", "Content-Length: -1", "x"}) {
    EXPECT_THROW(parse_http("POST / HTTP/1.1\r\n" + header + "\r\n\r\n"), std::runtime_error) << header;
  }
  EXPECT_THROW(parse_http(std::string(1 << 20, 'x')), std::runtime_error);
}

TEST(Bodies, SingleIsNeverSplit) { EXPECT_EQ(payloads(Format::single, "[1,2]\n"), Views{"[1,2]\n"}); }

TEST(Bodies, NdjsonSplitsAtLineEnds) { EXPECT_EQ(payloads(Format::ndjson, "a\n\nb \r\nc"), (Views{"a", "b ", "c"})); }

TEST(Bodies, JsonArraySplitsOnlyAtItsOwnCommas) {
  EXPECT_EQ(payloads(Format::json_array, R"( [{"a":[1,2] }, "\",]",3] )"),
            (Views{R"({"a":[1,2] })", R"("\",]")", "3"}));
  EXPECT_EQ(payloads(Format::json_array, "[ ]"), Views{});
}

TEST(Bodies, BrokenJsonArrayIsPassedOn) {
  EXPECT_EQ(payloads(Format::json_array, "[1,2"), Views{"[1,2"});
  EXPECT_EQ(payloads(Format::json_array, "[1,]"), (Views{"1", ""}));
}

TEST(Bodies, MessageIdsAreFoundInBothKindsOfReply) {
  EXPECT_EQ(message_ids(R"({"status":"queued","message_id":"a"})"), Views{"a"});
  EXPECT_EQ(message_ids(R"({"message_ids": ["a", "b"], "status":"queued"})"), (Views{"a", "b"}));
  EXPECT_EQ(message_ids(R"({"status":"queued"})"), Views{});
}

TEST(Url, NamesAProtocolHostAndPort) {
  EXPECT_TRUE(parse_url("https://a:1")->tls);
  EXPECT_EQ(parse_url("http://[::1]:3000/")->authority(), "[::1]:3000");
  EXPECT_FALSE(parse_url("http://localhost:3000")->redis);
  EXPECT_TRUE(parse_url("redis://localhost:6379")->redis);
  for (const auto* text : {"localhost:1", "ftp://a:1", "http://a", "http://:1", "http://a:65536", "http://a:1/path"}) {
    EXPECT_FALSE(parse_url(text)) << text;
  }
}

TEST(Units, ScaleBySuffix) {
  EXPECT_EQ(parse_seconds("250ms"), 0.25);
  EXPECT_EQ(parse_seconds("2m"), 120);
  EXPECT_EQ(parse_bytes("64MiB"), 64 << 20);
  EXPECT_EQ(parse_count("1.5M"), 1'500'000);
  for (const auto* text : {"", "s", "-1", "1 s", "1MiB", "inf", "nan"}) EXPECT_FALSE(parse_seconds(text)) << text;
}

}  // namespace
}  // namespace loadgen
