#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "ingest/fixture.hpp"

namespace outbox::test {
namespace {

std::string deflated(std::string_view plain, int window_bits) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(plain.data()), .avail_in = static_cast<uInt>(plain.size())};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string gzip(std::string_view plain) { return deflated(plain, MAX_WBITS + 16); }

std::string zstd(std::string_view plain) {
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
  return packed;
}

struct Encoding {
  Headers header() const { return {{"Content-Encoding", name}}; }

  std::string name;
  std::string (*pack)(std::string_view);
};

const std::vector<Encoding> encodings{{"gzip", gzip},
                                      {"X-GZIP", gzip},
                                      {"deflate", [](std::string_view plain) { return deflated(plain, MAX_WBITS); }},
                                      {"deflate", [](std::string_view plain) { return deflated(plain, -MAX_WBITS); }},
                                      {"zstd", zstd}};

TEST(Encodings, EachIsUndoneUpToExactlyTheLimit) {
  const EmbeddedAgent agent("ingest.max_request_size = '2MiB'");
  for (const auto& encoding : encodings) {
    // The output buffer ends at these sizes as it grows.
    for (const std::size_t size : {std::size_t{3}, 4 * KiB, 8 * KiB + 1, 2 * MiB}) {
      const auto plain = '"' + std::string(size - 2, 'x') + '"';
      EXPECT_EQ(agent.post("/ingest", encoding.pack(plain), encoding.header()).outcome(), "202 queued");
      EXPECT_TRUE(agent.take_payloads() == std::vector{plain}) << encoding.name << ' ' << size;
    }
    EXPECT_TRUE(refused(agent.post("/ingest", encoding.pack(std::string(2 * MiB + 1, '1')), encoding.header()),
                        "413 too_large", "decompressed"));
    EXPECT_EQ(agent.post("/ingest", encoding.pack(""), encoding.header()).outcome(), "400 empty_payload");
  }
}

TEST(Encodings, ChunkedJsonLinesInTwoMembersKeepEveryRecord) {
  const EmbeddedAgent agent;
  for (const auto& encoding : {encodings.front(), encodings.back()}) {
    Wire wire(agent.ingest_address);
    wire.send("POST /ingest HTTP/1.1\r\nContent-Type: application/x-ndjson\r\nTransfer-Encoding: chunked\r\n" +
              format_headers(encoding.header()) + "\r\n");
    const auto body = encoding.pack("[1]\r\n[2") + encoding.pack("2]\r\n\r\n[3]");
    for (std::size_t at = 0; at < body.size(); at += 11) {
      wire.send(fmt::format("{:x}\r\n{}\r\n", body.substr(at, 11).size(), body.substr(at, 11)));
    }
    EXPECT_EQ(wire.round_trip("0\r\n\r\n").outcome(), "202 queued");
    EXPECT_THAT(agent.take_payloads(), ElementsAre("[1]", "[22]", "[3]"));
  }
}

TEST(Encodings, DamageIsRefusedWithItsPlace) {
  const EmbeddedAgent agent;
  for (const auto& encoding : encodings) {
    const auto whole = encoding.pack("[1]\n[2]\n[3]\n");
    for (std::size_t size = 1; size < whole.size(); ++size) {
      EXPECT_TRUE(refused(agent.post_lines("/ingest", whole.substr(0, size), encoding.header()), "400 invalid_encoding",
                          "at byte"))
          << encoding.name << ' ' << size;
    }
    EXPECT_EQ(agent.post_lines("/ingest", whole + "junk", encoding.header()).outcome(), "400 invalid_encoding");
    EXPECT_TRUE(refused(agent.post_lines("/ingest", encoding.pack("[1]\n[2\n[3]"), encoding.header()),
                        "400 invalid_json", "line 2"));
  }
  auto wrong_checksum = gzip("[1]");
  wrong_checksum[wrong_checksum.size() - 5] ^= 1;
  EXPECT_EQ(agent.post("/ingest", wrong_checksum, encodings.front().header()).outcome(), "400 invalid_encoding");
  EXPECT_TRUE(refused(agent.post("/ingest", "1", {{"Content-Encoding", "br"}}), "415 unsupported_encoding", "gzip"));
  EXPECT_EQ(agent.count("pending"), 0);
}

TEST(Encodings, ABodyThatInflatesToAGibibyteIsRefusedInLittleMemory) {
  const AgentProcess agent("ingest.max_request_size = '8MiB'");
  const auto before = agent.process->peak_memory();
  for (const auto& encoding : {encodings.front(), encodings.back()}) {
    const auto body = repeated(encoding.pack(std::string(MiB, '\n')), 1024);
    for (int attempt = 0; attempt < 5; ++attempt) {
      EXPECT_TRUE(refused(agent.post_lines("/ingest", body, encoding.header()), "413 too_large", "decompressed"));
    }
  }
  // A sanitizer keeps freed memory aside.
  EXPECT_LT(agent.process->peak_memory() - before, (is_sanitized ? 512 : 64) * MiB);
}

}  // namespace
}  // namespace outbox::test
