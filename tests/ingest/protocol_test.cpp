#include <netinet/in.h>

#include "ingest/fixture.hpp"

namespace outbox::test {
namespace {

const std::string post_line = "POST /ingest HTTP/1.1\r\n";
const std::string chunked_head = post_line + "Transfer-Encoding: chunked\r\n\r\n";

class Protocol : public testing::Test {
 protected:
  Response once(std::string_view request) const { return Wire(agent.ingest_address).round_trip(request); }

  EmbeddedAgent agent{"ingest = {max_message_size = '1KiB', max_request_size = '4KiB'}"};
  Wire wire{agent.ingest_address};
};

TEST_F(Protocol, PipelinedRequestsAreAnsweredInOrderPastRefusals) {
  wire.send(format_request("POST", "/ingest", "a") + format_request("POST", "/ingest", "{", typed("application/json")) +
            format_request("POST", "/nowhere", "skipped") + "\r\n" + format_request("GET", "/health") + chunked_head +
            "1\r\nb\r\n0\r\n\r\n");
  wire.finish_sending();
  for (const auto* outcome : {"202 queued", "400 invalid_json", "404 not_found", "200 ok", "202 queued"}) {
    EXPECT_EQ(wire.read_response().outcome(), outcome);
  }
  EXPECT_TRUE(wire.ends());
  EXPECT_THAT(agent.take_payloads(), ElementsAre("a", "b"));
}

TEST_F(Protocol, ARequestMayBeCutIntoPacketsAnywhere) {
  const std::string request = chunked_head + "2;note=x\r\nab\r\nA\r\n0123456789\r\n0\r\nOutbox-Priority: no\r\n\r\n";
  Wire other(agent.ingest_address);
  for (std::size_t cut = 1; cut < request.size(); ++cut) {
    wire.send(request.substr(0, cut));
    // The one shard has read the first part by the time that it answers this.
    other.round_trip(format_request("GET", "/health"));
    ASSERT_EQ(wire.round_trip(request.substr(cut)).outcome(), "202 queued") << cut;
  }
  EXPECT_EQ(agent.take_payloads(), std::vector<std::string>(request.size() - 1, "ab0123456789"));
}

TEST_F(Protocol, ExpectGetsContinueOrTheRefusalBeforeTheBody) {
  const auto head = post_line + "Expect: 100-Continue\r\nContent-Length: ";
  EXPECT_EQ(wire.round_trip(head + "2\r\n\r\n").status, 100);
  EXPECT_EQ(wire.round_trip("ab").outcome(), "202 queued");
  EXPECT_TRUE(refused(wire.round_trip(head + "1025\r\n\r\n"), "413 too_large", "1 KiB"));
}

TEST_F(Protocol, Http10ClosesUnlessAskedToKeepAlive) {
  const std::string head = "POST /ingest HTTP/1.0\r\nContent-Length: 1\r\n";
  EXPECT_EQ(wire.round_trip(head + "Connection: Keep-Alive\r\n\r\na").header("Connection"), "keep-alive");
  EXPECT_EQ(wire.round_trip(head + "\r\nb").outcome(), "202 queued");
  EXPECT_TRUE(wire.ends());
}

TEST_F(Protocol, HeadHasNoBodyAndCloseIsHonoured) {
  wire.send(format_request("HEAD", "/health"));
  EXPECT_EQ(wire.read_response(false).status, 200);
  const Response last =
      wire.round_trip(format_request("GET", "http://localhost/health", "", {{"Connection", "close"}}));
  EXPECT_EQ(last.first_line, "HTTP/1.1 200 OK");
  EXPECT_TRUE(wire.ends());
}

TEST_F(Protocol, ABodyThatIsCutShortIsNotStored) {
  for (const auto& request : {post_line + "Content-Length: 5\r\n\r\nabcd", chunked_head + "2\r\nab\r\n"}) {
    Wire cut(agent.ingest_address);
    cut.send(request);
    cut.finish_sending();
    EXPECT_NE(cut.read_response().status, 202);
  }
  EXPECT_EQ(agent.count("pending"), 0);
}

TEST_F(Protocol, MalformedRequestsAreRefused) {
  for (const std::string& request :
       {std::string("hello\r\n\r\n"), std::string("\x16\x03\x01"), post_line + "Content-Length: -1\r\n\r\n",
        post_line + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", post_line + "No colon\r\n\r\n",
        post_line + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", chunked_head + "zz\r\n\r\n"}) {
    EXPECT_EQ(once(request).outcome(), "400 invalid_request") << request;
  }
  EXPECT_EQ(once(post_line + "Transfer-Encoding: gzip, chunked\r\n\r\n").outcome(), "415 unsupported_encoding");
  EXPECT_EQ(agent.count("pending"), 0);
}

TEST_F(Protocol, SizeLimitsAreExact) {
  EXPECT_EQ(agent.post("/ingest", std::string(1024, '1')).status, 202);
  EXPECT_TRUE(refused(agent.post("/ingest", std::string(1025, '1')), "413 too_large", "1 KiB"));
  EXPECT_EQ(agent.post_lines("/ingest", repeated("1\n", 2048)).status, 202);
  EXPECT_TRUE(refused(agent.post_lines("/ingest", repeated("1\n", 2048) + '1'), "413 too_large", "4 KiB"));
  EXPECT_EQ(agent.post("/ingest", "1", {{"X-Padding", std::string(63 * KiB, 'p')}}).status, 202);
  EXPECT_TRUE(
      refused(agent.post("/ingest", "1", {{"X-Padding", std::string(64 * KiB, 'p')}}), "413 too_large", "headers"));
}

TEST_F(Protocol, WhatIsTooLargeIsRefusedBeforeItEnds) {
  for (const auto& unfinished :
       {post_line + "Content-Length: 99999999999\r\n\r\n", chunked_head + repeated("4\r\nabcd\r\n", 300),
        post_line + repeated("X-Padding: p\r\n", 5000)}) {
    EXPECT_EQ(once(unfinished).outcome(), "413 too_large") << unfinished.substr(0, 60);
  }
  // Newer versions of Beast call an endless chunk extension malformed before our limit is reached.
  EXPECT_THAT(once(chunked_head + "1;" + std::string(70 * KiB, 'e')).outcome(),
              testing::AnyOf("413 too_large", "400 invalid_request"));
}

TEST_F(Protocol, AClientThatSendsEverythingFirstStillGetsItsRefusal) {
  EXPECT_TRUE(wire.send(format_request("POST", "/ingest", std::string(8 * MiB, 'x'))));
  EXPECT_EQ(wire.read_response().outcome(), "413 too_large");
}

TEST(Ipv6, IsServed) {
  const loadgen::Descriptor probe(socket(AF_INET6, SOCK_STREAM, 0));
  const sockaddr_in6 loopback{.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
  if (bind(probe.get(), reinterpret_cast<const sockaddr*>(&loopback), sizeof loopback) != 0) {
    GTEST_SKIP() << "this machine has no IPv6 loopback address";
  }
  const AgentProcess agent("", {.arguments = {"--listen", "[::1]:0", "--admin-listen", "[::1]:0"}});
  EXPECT_EQ(agent.ingest_address.ip, "::1");
  EXPECT_EQ(agent.command({"send", "-"}, "[1]").exit_code, 0);
  EXPECT_THAT(agent.take_payloads(), ElementsAre("[1]"));
}

}  // namespace
}  // namespace outbox::test
