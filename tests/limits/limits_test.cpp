// tests/ingest has the exact edges, with limits made small. Here they have their real sizes.
#include <future>
#include <random>

#include <zstd.h>

#include "limits/capped_agent.hpp"

namespace outbox::test {
namespace {

constexpr std::size_t message_max = 32 * MiB, request_max = 64 * MiB;
constexpr auto too_slow_unoptimised =
    "a sanitizer's build is too slow to parse this much; tests/ingest has small cases";
const Headers as_lines = typed("application/x-ndjson");

std::string filled(std::string_view piece, std::size_t size) {
  std::string text(piece);
  size -= size % piece.size();
  while (text.size() < size) text.append(text, 0, size - text.size());
  return text;
}

// It does not compress, so that the store has to hold all of it too.
std::string json_string(std::size_t size) {
  std::minstd_rand random(1);
  std::string letters(MiB, '\0');
  for (char& letter : letters) letter = static_cast<char>('^' + random() % 32);
  return '"' + filled(letters, size + MiB).substr(0, size - 2) + '"';
}

std::string largest_request() {
  const auto line = json_string(message_max - 1) + '\n';
  return format_request("POST", "/ingest", line + line, as_lines);
}

std::string head_promising(std::size_t size) {
  return fmt::format("POST /ingest HTTP/1.1\r\nContent-Length: {}\r\n\r\n", size);
}

// Blank lines, in frames that ask for the largest window that a decoder grants.
std::string bomb(std::size_t mebibytes) {
  const std::string plain(MiB, '\n');
  std::string frame(KiB, '\0');
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_contentSizeFlag, 0);
  frame.resize(ZSTD_compress2(context.get(), frame.data(), frame.size(), plain.data(), plain.size()));
  constexpr std::size_t window_descriptor = 5;
  frame[window_descriptor] = static_cast<char>((27 - 10) << 3);
  return format_request("POST", "/ingest", repeated(frame, mebibytes), {as_lines[0], {"Content-Encoding", "zstd"}});
}

// Sends all the requests at once.
std::vector<Response> at_once(const TestAgent& agent, const std::vector<std::string_view>& requests) {
  std::vector<std::future<Response>> pending;
  pending.reserve(requests.size());
  for (const auto request : requests)
    pending.push_back(
        std::async(std::launch::async, [&, request] { return Wire(agent.ingest_address).round_trip(request); }));
  std::vector<Response> replies;
  replies.reserve(pending.size());
  for (auto& reply : pending) replies.push_back(reply.get());
  return replies;
}

// Sends `piece` after `start` until the agent answers.
Response answer_to_endless(const TestAgent& agent, std::string_view start, std::string_view piece) {
  Wire wire(agent.ingest_address);
  wire.send(start);
  for (std::size_t sent = 0; !wire.has_input() && wire.send(piece); sent += piece.size()) {
    if (sent > 2 * GiB) return {};
  }
  return wire.read_response();
}

TEST_F(Limits, MessageAndRequestSize) {
  if (is_sanitized) GTEST_SKIP() << too_slow_unoptimised;
  EXPECT_EQ(agent.post("/ingest", json_string(message_max)).outcome(), "202 queued");
  EXPECT_EQ(Wire(agent.ingest_address).round_trip(largest_request()).outcome(), "202 queued");

  EXPECT_TRUE(refused(agent.post_lines("/ingest", json_string(request_max)), "413 too_large", "32 MiB"));
  const std::string mebibyte(MiB, '\n');
  EXPECT_TRUE(refused(answer_to_endless(agent, head_promising(1024 * GiB), mebibyte), "413 too_large", "32 MiB"));
  const auto chunked = "POST /ingest HTTP/1.1\r\nTransfer-Encoding: chunked\r\n" + format_headers(as_lines) + "\r\n";
  EXPECT_TRUE(refused(answer_to_endless(agent, chunked, "100000\r\n" + mebibyte + "\r\n"), "413 too_large", "64 MiB"));
}

TEST_F(Limits, MillionsOfTinyMessages) {
  if (is_sanitized) GTEST_SKIP() << too_slow_unoptimised;
  const std::string event = R"({"specversion":"1.0","id":"1","source":"s","type":"t"})";
  const auto events = [&](std::size_t count) {
    return agent.post("/ingest", '[' + repeated(event + ',', count - 1) + event + ']',
                      typed("application/cloudevents-batch+json"));
  };
  EXPECT_EQ(agent.post_lines("/ingest/keyed", repeated("{\"key\":1}\n", 100'000)).ids().size(), 100'000U);
  EXPECT_EQ(events(100'000).status, 202);

  EXPECT_TRUE(refused(agent.post_lines("/ingest", filled("1\n", request_max)), "413 too_large", "100,000"));
  EXPECT_TRUE(refused(events(1'000'000), "413 too_large", "100,000"));
  EXPECT_TRUE(refused(agent.post("/ingest?split=true", '[' + filled("1,", request_max - 4) + "1]"), "413 too_large",
                      "100,000"));
  EXPECT_TRUE(refused(agent.post_lines("/ingest", filled("\n", request_max)), "400 empty_payload", "empty"));
}

TEST_F(Limits, HeadersAndKeys) {
  const std::string longest(KiB, 'k');
  const auto with_key = [](const std::string& key) { return R"({"key":")" + key + R"("})"; };
  EXPECT_EQ(agent.post("/ingest", "1", {{"Outbox-Meta-Note", std::string(63 * KiB, 'n')}}).status, 202);
  EXPECT_EQ(agent.post("/ingest", "1", {{"Idempotency-Key", longest}, {"Outbox-Ordering-Key", longest}}).status, 202);
  EXPECT_EQ(agent.post("/ingest/keyed", with_key(longest)).status, 202);

  for (const auto& piece : {std::string(MiB, 'x'), filled("a: b\r\n", MiB)})
    EXPECT_TRUE(refused(answer_to_endless(agent, "POST /ingest HTTP/1.1\r\n", piece), "413 too_large", "64 KiB"));
  for (const auto* name : {"Idempotency-Key", "Outbox-Ordering-Key"})
    EXPECT_TRUE(
        refused(agent.post("/ingest", "1", {{name, std::string(60 * KiB, 'k')}}), "400 invalid_header", "1,024"));
  EXPECT_TRUE(refused(agent.post("/ingest/keyed", with_key(std::string(8 * MiB, 'k'))), "413 too_large", "1,024"));
}

// Large headers and many messages are each allowed, and every message gets a copy of what the headers say.
TEST_F(Limits, LargeHeadersOnEachOfManyMessages) {
  const Headers large{{"Outbox-Meta-Note", std::string(60 * KiB, 'n')}, {"Outbox-Ordering-Key", std::string(KiB, 'k')}};
  EXPECT_EQ(agent.post_lines("/ingest", repeated("1\n", 100'000), large).status, 202);
  const std::string event = R"({"specversion":"1.0","id":"1","source":"s","type":"t"})";
  const Response reply = agent.post("/ingest", '[' + repeated(event + ',', 99'999) + event + ']',
                                    {large[0], {"Content-Type", "application/cloudevents-batch+json"}});
  EXPECT_TRUE(refused(reply, "413 too_large", "256 MiB"));
}

TEST_F(Limits, DeepNesting) {
  const auto keyed = [](std::size_t depth) { return R"({"key":1,"deep":)" + nested(depth - 1) + '}'; };
  EXPECT_EQ(agent.post("/ingest/keyed", keyed(1024)).status, 202);

  EXPECT_TRUE(refused(agent.post("/ingest/keyed", keyed(15'000'000)), "400 invalid_json", "1,024"));
  EXPECT_TRUE(refused(agent.post_lines("/ingest", filled(R"({"a":)", request_max)), "400 invalid_json", "1,024"));
}

TEST_F(Limits, CompressionBombs) {
  const auto just_under = bomb(is_sanitized ? 4 : 64), far_over = bomb(100'000);
  EXPECT_TRUE(refused(Wire(agent.ingest_address).round_trip(just_under), "400 empty_payload", "empty"));
  for (const Response& reply : at_once(agent, {16, far_over}))
    EXPECT_TRUE(refused(reply, "413 too_large", "decompressed"));
}

TEST_F(Limits, BodiesInMemoryAtOnce) {
  const auto request = format_request("POST", "/ingest", json_string(message_max));
  const auto all_but_the_end = std::string_view(request).substr(0, request.size() - 1);
  std::vector<Wire> held;
  while (held.size() < 8) ASSERT_TRUE(held.emplace_back(agent.ingest_address).send(all_but_the_end));
  wait_until_read();

  for (const Response& reply : at_once(agent, {16, std::string_view(request).substr(0, 4 * MiB)}))
    EXPECT_TRUE(refused(reply, "503 overloaded", "large requests"));

  for (Wire& wire : held) wire.send("\"");
  for (Wire& wire : held) EXPECT_EQ(wire.read_response().outcome(), "202 queued");
}

TEST_F(Limits, Connections) {
  if (!allow_connections(12'000)) GTEST_SKIP() << "the hard limit on open files is below 12,100";
  const auto health = format_request("GET", "/health");
  std::vector<Wire> held, excess;
  // The other client has one too.
  while (held.size() < 9'999) {
    held.emplace_back(agent.ingest_address).read_size = 256;
    ASSERT_EQ(held.back().round_trip(health).status, 200) << held.size();
  }
  while (excess.size() < 2'000) {
    excess.emplace_back(agent.ingest_address).read_size = 256;
    ASSERT_TRUE(refused(excess.back().round_trip(health), "503 overloaded", "connections"));
  }
  EXPECT_EQ(agent.admin_get("/health").status, 200);
  held.pop_back();
  EXPECT_TRUE(eventually([&] { return agent.post("/ingest", "1").status == 202; }));
}

TEST_F(Limits, SlowSendersHoldNoMoreThanTheyHaveSent) {
  if (!allow_connections(2'000)) GTEST_SKIP() << "the hard limit on open files is below 2,100";
  std::vector<Wire> slow;
  while (slow.size() < 2'000) slow.emplace_back(agent.ingest_address).send(head_promising(message_max));
  for (int drip = 0; drip < 3; ++drip) {
    for (Wire& wire : slow) ASSERT_TRUE(wire.send("x"));
    wait_until_read();
  }
  EXPECT_EQ(agent.post("/ingest", json_string(message_max)).outcome(), "202 queued");
  EXPECT_EQ(slow.front().round_trip(std::string(message_max - 3, 'x')).outcome(), "202 queued");
}

TEST_F(Limits, AMinuteWithoutProgress) {
  if (!std::getenv("OUTBOX_SLOW_TESTS")) {
    GTEST_SKIP() << "it takes over a minute, so it needs OUTBOX_SLOW_TESTS=1; tests/ingest has it with a shorter limit";
  }
  Wire stalled(agent.ingest_address), slow(agent.ingest_address);
  stalled.send(head_promising(2));
  slow.send(head_promising(2));
  std::this_thread::sleep_for(55s);
  EXPECT_FALSE(stalled.has_input());
  slow.send("x");
  EXPECT_TRUE(refused(stalled.read_response(), "408 invalid_request", "did not come"));
  EXPECT_TRUE(stalled.ends());
  EXPECT_EQ(slow.round_trip("x").outcome(), "202 queued");
}

TEST_F(Limits, TheWorstOfEachAtOnce) {
  if (is_sanitized) GTEST_SKIP() << "it is about memory, which a sanitizer multiplies";
  if (!allow_connections(10'000)) GTEST_SKIP() << "the hard limit on open files is below 10,100";
  // Half stop in the last of their large headers, and half just after them.
  const auto head = "POST /ingest HTTP/1.1\r\nContent-Length: 1000000\r\nX-Padding: " + std::string(63 * KiB, 'p');
  const std::array starts{head, head + "\r\n\r\n" + std::string(4 * KiB, 'x')};
  std::vector<Wire> stalled;
  while (stalled.size() < 9'900) stalled.emplace_back(agent.ingest_address).send(starts[stalled.size() % 2]);
  wait_until_read();

  const auto largest = largest_request(), far_over = bomb(100'000);
  const auto tiny = format_request("POST", "/ingest", filled("1\n", request_max), as_lines);
  const auto deep = format_request("POST", "/ingest", filled("[", request_max), as_lines);
  for (const Response& reply :
       at_once(agent, {largest, far_over, tiny, deep, largest, far_over, tiny, deep, largest, largest})) {
    EXPECT_THAT(reply.outcome(), testing::AnyOf("202 queued", "400 invalid_json", "413 too_large", "503 overloaded"));
  }
  stalled.clear();
  EXPECT_TRUE(eventually([&] { return agent.post("/ingest", std::string(MiB, '1')).status == 202 || HasFailure(); }));
}

}  // namespace
}  // namespace outbox::test
