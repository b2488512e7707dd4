#include <bitset>
#include <cctype>

#include "core/json/validate.hpp"
#include "core/text.hpp"

namespace outbox::json {
namespace {

constexpr std::string_view not_utf8 = "the text is not UTF-8";

// Each step returns whether it passed; if not, `at_` and `flaw_` say where and why.
class Scanner {
 public:
  Scanner(std::string_view text, std::size_t wrapping) : text_(text), depth_max_(depth_max + wrapping) {}

  std::optional<Flaw> run() {
    if (document()) return std::nullopt;
    if (at_ == text_.size()) return Flaw{at_, "the text ends too early"};
    // UTF-16 shows as a byte-order mark, or as zeros between ASCII characters.
    const bool other_encoding = utf8_character_size(text_.substr(at_)) == 0 || (at_ < 2 && peek() == '\0');
    return Flaw{at_, other_encoding ? not_utf8 : flaw_};
  }

 private:
  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  bool take(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }
  bool take_after_space(char c) {
    skip_space();
    return take(c);
  }
  void skip_space() {
    while (is_space(peek())) ++at_;
  }
  bool fail(std::string_view what) {
    flaw_ = what;
    return false;
  }

  bool document() {
    std::bitset<2 * depth_max> in_object;
    std::size_t depth = 0;
    for (;;) {
      if (depth > 0 && in_object[depth - 1] && !member_name()) return false;
      skip_space();
      if (const char opener = peek(); opener == '{' || opener == '[') {
        if (depth == depth_max_) return fail("nesting is deeper than 1,024 levels");
        ++at_;
        if (!take_after_space(opener == '{' ? '}' : ']')) {
          in_object[depth++] = opener == '{';
          continue;
        }
      } else if (!scalar()) {
        return false;
      }
      while (depth > 0 && take_after_space(in_object[depth - 1] ? '}' : ']')) --depth;
      if (depth == 0) break;
      if (!take(',')) return fail(in_object[depth - 1] ? "expected ',' or '}'" : "expected ',' or ']'");
    }
    skip_space();
    return at_ == text_.size() || fail("more text follows the value");
  }

  bool member_name() {
    if (!take_after_space('"')) return fail("expected a name in double quotes");
    return rest_of_string() && (take_after_space(':') || fail("expected ':'"));
  }

  bool scalar() {
    if (take('"')) return rest_of_string();
    if (peek() == '-' || is_digit()) return number();
    for (const std::string_view word : {"true", "false", "null"}) {
      if (text_.substr(at_).starts_with(word)) {
        at_ += word.size();
        return true;
      }
    }
    return fail("expected a value");
  }

  bool is_digit() const { return peek() >= '0' && peek() <= '9'; }
  bool digits() {
    if (!is_digit()) return fail("expected a digit");
    while (is_digit()) ++at_;
    return true;
  }

  bool number() {
    take('-');
    if (take('0')) {
      if (is_digit()) return fail("a number may not start with 0");
    } else if (!digits()) {
      return false;
    }
    if (take('.') && !digits()) return false;
    if (!take('e') && !take('E')) return true;
    if (!take('+')) take('-');
    return digits();
  }

  bool rest_of_string() {
    for (;;) {
      const auto c = static_cast<unsigned char>(peek());
      if (c < 0x20) return fail("a control character in a string must be escaped");
      if (c >= 0x80) {
        const auto size = utf8_character_size(text_.substr(at_));
        if (size == 0) return fail(not_utf8);
        at_ += size;
        continue;
      }
      ++at_;
      if (c == '"') return true;
      if (c == '\\' && !rest_of_escape()) return fail("invalid escape sequence");
    }
  }

  bool rest_of_escape() {
    if (!take('u')) return std::string_view(R"("\/bfnrt)").find(peek()) != std::string_view::npos && take(peek());
    for (int i = 0; i < 4; ++i, ++at_) {
      if (!std::isxdigit(static_cast<unsigned char>(peek()))) return false;
    }
    return true;
  }

  std::string_view text_;
  std::size_t depth_max_;
  std::size_t at_ = 0;
  std::string_view flaw_;
};

}  // namespace

std::optional<Flaw> scan(std::string_view text, std::size_t wrapping) { return Scanner(text, wrapping).run(); }

}  // namespace outbox::json
