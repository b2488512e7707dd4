#include <random>

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

#include "core/json/validate.hpp"
#include "core/json/view.hpp"
#include "core/json/writer.hpp"
#include "core/text.hpp"

namespace outbox::json {
namespace {

using namespace std::string_literals;

// Followed by other text, as a line of a batch is.
std::optional<Flaw> validate_amid(const std::string& text, char following) {
  const auto buffer = text + std::string(padding, following);
  return validate(std::string_view(buffer).substr(0, text.size()));
}

// Empty where Boost.JSON is stricter than the grammar.
std::optional<bool> second_opinion(const std::string& text) {
  using boost::json::error;
  boost::system::error_code code;
  boost::json::parse(text, code);
  for (const error strictness : {error::illegal_leading_surrogate, error::illegal_trailing_surrogate,
                                 error::exponent_overflow, error::too_deep}) {
    if (code == strictness) return std::nullopt;
  }
  // It calls a first surrogate without a second a syntax error.
  if (code && to_lower(text).find("\\ud") != std::string::npos) return std::nullopt;
  return !code;
}

std::string mutated(std::mt19937& random) {
  static const std::vector<std::string> seeds{
      R"({"a":[1,-2.5e+3,true,false,null],"b":{"c":"\u00e9\n\\","":[]}})",
      "[0,1E9,123456789012345678901234567890]",
      R"( ["é€😀", {"a long name that crosses the parser's blocks of sixty-four bytes": 0.1}] )",
      R"("\ud83d\ude00")",
      "-0",
      "12.5",
      "true",
      "false",
      "null",
      "{}"};
  static const std::vector<std::string> pieces{"\xEF\xBB\xBF", "\\u",  "\\",           "\"",       "1e999",
                                               "null",         "\0"s,  "\xED\xA0\x80", "\xC0\xAF", "\xF4\x90\x80\x80",
                                               "\f",           "\x1A", "\r\n"};
  constexpr std::string_view punctuation = "{}[],:-+.eE01 ";
  std::string text = seeds[random() % seeds.size()];
  for (auto edits = random() % 4; edits > 0; --edits) {
    const auto at = random() % (text.size() + 1);
    const std::array<std::string, 4> replacements{"",
                                                  pieces[random() % pieces.size()],
                                                  {punctuation[random() % punctuation.size()]},
                                                  {static_cast<char>(random())}};
    const auto removed = random() % 3;
    text.replace(at, removed, replacements[random() % replacements.size()]);
  }
  return text;
}

// Also walks all of it, since the view trusts what the validators accept.
std::string without_spacing(std::string_view value) {
  if (!is_object(value) && !is_array(value)) return std::string(value);
  std::string text;
  for (Children each(value); each.next();) {
    text.append(text.empty() ? "" : ",").append(each.name).append(each.name.empty() ? "" : ":");
    text += without_spacing(each.value);
  }
  return value.front() + text + value.back();
}

TEST(JsonValidation, BothValidatorsAndAnotherParserAgreeOnMutatedDocuments) {
  std::mt19937 random(1);
  constexpr int documents = 100'000;
  int valid = 0;
  for (int i = 0; i < documents; ++i) {
    const auto text = mutated(random);
    const bool is_valid = !scan(text);
    ASSERT_EQ(!validate_amid(text, "1\"]} "[i % 5]), is_valid) << testing::PrintToString(text);
    const auto opinion = second_opinion(text);
    ASSERT_EQ(opinion.value_or(is_valid), is_valid) << testing::PrintToString(text);
    if (opinion != true) continue;
    ++valid;
    ASSERT_TRUE(boost::json::parse(without_spacing(trim(text))) == boost::json::parse(text)) << text;
  }
  EXPECT_GT(valid, documents / 5);
  EXPECT_LT(valid, documents / 2);
}

TEST(JsonValidation, DepthIsExactWhateverLiesInnermost) {
  for (std::size_t depth = depth_max - 4; depth <= depth_max + 2; ++depth) {
    for (const std::string innermost : {"[]", "{}", "[1]", R"({"a":1})"}) {
      const auto text = std::string(depth - 1, '[') + innermost + std::string(depth - 1, ']');
      EXPECT_EQ(!validate_amid(text, ' '), depth <= depth_max) << depth << innermost;
      EXPECT_EQ(!scan(text, 1), depth <= depth_max + 1) << depth << innermost;
    }
  }
}

TEST(JsonPointer, FindsValuesAsTheyWereWritten) {
  const std::string_view document = R"( {"a/b":{"m~n":[10, {"":1.50}]},"s":"}\"","\u00e9":null,"0":7} )";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"/a~1b/m~0n/0", "10"}, {"/a~1b/m~0n/1/", "1.50"},  {"/s", R"("}\"")"},         {"/é", "null"},    {"/0", "7"},
      {"/s/0", "absent"},     {"/a~1b/m~0n/2", "absent"}, {"/a~1b/m~0n/-", "absent"}, {"/a/b", "absent"}};
  for (const auto& [pointer, value] : cases)
    EXPECT_EQ(Pointer::parse(pointer)->find(document).value_or("absent"), value);
  for (const auto* malformed : {"", "a", "/a~", "/a~2"}) EXPECT_FALSE(Pointer::parse(malformed)) << malformed;
}

TEST(JsonStrings, EscapesAreDecoded) {
  std::string scratch;
  EXPECT_EQ(unquote(R"("\"\\\/\b\f\n\r\t\u0000\u00E9\u20ac\ud83d\ude00")", scratch), "\"\\/\b\f\n\r\t\0é€😀"s);
  EXPECT_EQ(unquote(R"("\ud83d\u0041")", scratch), "\xED\xA0\xBD\x41");
}

TEST(JsonStrings, AnyBytesAreWrittenAsValidJsonAndTextComesBackTheSame) {
  std::mt19937 random(2);
  for (int i = 0; i < 5000; ++i) {
    const auto bytes = mutated(random);
    std::string written, scratch;
    Writer(written).value(bytes);
    ASSERT_FALSE(scan(written)) << written;
    ASSERT_EQ(unquote(written, scratch) == bytes, is_utf8(bytes)) << written;
  }
}

}  // namespace
}  // namespace outbox::json
