#include <gmock/gmock.h>

#include "core/message_id.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace outbox {
namespace {

TEST(Units, SizesAreDecimalOrBinary) {
  const std::vector<std::pair<std::string, std::uint64_t>> cases{
      {"512", 512}, {"64KiB", 65'536}, {"64 kb", 64'000}, {" 1.5 GiB ", 3 * GiB / 2}, {"2B", 2}};
  for (const auto& [text, bytes] : cases) EXPECT_EQ(parse_size(text), bytes) << text;
  for (const auto* text :
       {"", "MiB", "-1", "1,5MB", "1 000", "1e3", "4G", "inf", "nan", "1MiB 2", "999999999TiB", "1.5"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
  EXPECT_EQ(format_size(0), "0 B");
  EXPECT_EQ(format_size(1536), "1.5 KiB");
}

TEST(Units, DurationsNeedAUnit) {
  const std::vector<std::pair<std::string, Duration>> cases{{"0", 0s},        {"250ms", 250ms},    {"1.5s", 1500ms},
                                                            {"1h30m", 90min}, {"1 h 30 m", 90min}, {"7d", 168h}};
  for (const auto& [text, duration] : cases) EXPECT_EQ(parse_duration(text), duration) << text;
  for (const auto* text : {"", "30", "s", "-1s", "1h30", "1y", "inf s", "99999999999d"}) {
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
  }
  EXPECT_EQ(parse_duration_or_seconds("1.5"), 1500ms);
  EXPECT_EQ(format_duration(90min), "1.5 h");
  EXPECT_EQ(format_duration(90s), "1.5 min");
  EXPECT_EQ(parse_duration("1.5 min"), 90s);
}

TEST(Times, AreReadWithAnyOffsetAndWrittenInUtc) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"2026-07-28", "2026-07-28T00:00:00.000Z"},
      {"2024-02-29t23:59:59.1239z", "2024-02-29T23:59:59.123Z"},
      {"2026-01-01 01:00:00.5+02:30", "2025-12-31T22:30:00.500Z"},
      {"1970-01-01T00:00:00-01:00", "1970-01-01T01:00:00.000Z"}};
  for (const auto& [text, utc] : cases) EXPECT_EQ(format_time(parse_time(text).value_or(WallTime())), utc);
  for (const auto* text : {"", "2026-07-28T12:00:00", "2026-02-30", "26-07-28", "2026-13-01", "2026-07-28x", "2h"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

TEST(MessageIds, AreUuidsThatReadBack) {
  for (const MessageId id : {MessageId{}, MessageId{~0ULL, (1ULL << 58) - 1}, MessageId{0x0123456789ABCDEF, 42}}) {
    EXPECT_THAT(id.text(),
                testing::MatchesRegex("[0-9a-f]{8}-[0-9a-f]{4}-8[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"));
    EXPECT_EQ(MessageId::parse(id.text()), id);
  }
  for (const auto* text : {"", "00000000-0000-4000-8000-000000000000", "0000000g-0000-8000-8000-000000000000"}) {
    EXPECT_FALSE(MessageId::parse(text)) << text;
  }
}

TEST(Text, Base64ReadsBackAtEveryLength) {
  for (std::string bytes; bytes.size() < 70; bytes += static_cast<char>(255 - 37 * bytes.size())) {
    std::string encoded;
    append_base64(encoded, bytes);
    EXPECT_EQ(decode_base64(encoded), bytes);
  }
  for (const auto* text : {"YQ", "YQ==", "Y\r\nQ==", "YQ==\n"}) EXPECT_EQ(decode_base64(text), "a") << text;
  for (const auto* text : {"Y", "YQ==YQ==", "Y!==", "YWJ-"}) EXPECT_EQ(decode_base64(text), std::nullopt) << text;
}

TEST(Text, PrintableIsOneBoundedLineWithoutControls) {
  EXPECT_EQ(printable(" a\r\nb\x1B[2J\xFF\xC2\x9B "), "a  b\uFFFD[2J\uFFFD\uFFFD");
  EXPECT_EQ(printable("ééé", 3), "éé…");
}

}  // namespace
}  // namespace outbox
