// Our JSON scanner, views, writer and content hash, against simdjson. The input is the text.
#include <regex>

#include <simdjson.h>

#include "core/json/validate.hpp"
#include "core/json/view.hpp"
#include "core/json/writer.hpp"
#include "fuzz/target.hpp"
#include "ingest/keys.hpp"

namespace outbox::fuzz {
namespace {

void compare(std::string_view ours, simdjson::dom::element theirs) {
  std::string scratch;
  invariant(json::is_object(ours) == theirs.is_object() && json::is_array(ours) == theirs.is_array() &&
                json::is_string(ours) == theirs.is_string(),
            "a value has the type that simdjson sees");
  if (theirs.is_string()) invariant(json::unquote(ours, scratch) == std::string_view(theirs), "strings read alike");
  if (!theirs.is_object() && !theirs.is_array()) return;
  json::Children children(ours);
  if (theirs.is_object()) {
    for (const auto member : simdjson::dom::object(theirs)) {
      invariant(children.next() && json::unquote(children.name, scratch) == member.key, "members come alike");
      compare(children.value, member.value);
    }
  } else {
    for (const auto element : simdjson::dom::array(theirs)) {
      invariant(children.next(), "no element is missed");
      compare(children.value, element);
    }
  }
  invariant(!children.next(), "no child is invented");
}

// Without what the grammar allows and simdjson does not: numbers out of its range, and lone surrogates.
std::string tamed(std::string_view text) {
  static const std::regex string_or_number(R"("(?:[^"\\]|\\.)*"|(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?))");
  static const std::regex surrogate(R"(\\u[dD])");
  std::string out;
  const char* rest = text.begin();
  for (std::cregex_iterator each(text.begin(), text.end(), string_or_number), end; each != end; ++each) {
    const auto& token = *each;
    // The spaces keep two numbers from joining into one.
    out.append(rest, token[0].first) += token[1].matched ? " 0 " : std::regex_replace(token.str(), surrogate, "\\u0");
    rest = token[0].second;
  }
  return out.append(rest, text.end());
}

// The same value with other spacing, and its members in reverse.
std::string rearranged(std::string_view value) {
  if (!json::is_object(value) && !json::is_array(value)) return std::string(value);
  std::string inner;
  for (json::Children each(value); each.next();) {
    const std::string comma = inner.empty() ? "" : " ,\n";
    if (json::is_array(value)) {
      inner += comma + rearranged(each.value);
    } else {
      inner.insert(0, std::string(each.name) + "\t: " + rearranged(each.value) + comma);
    }
  }
  return value.front() + inner + ' ' + value.back();
}

void check_writer(std::string_view bytes) {
  std::string written, scratch;
  json::Writer(written).value(bytes);
  invariant(!json::scan(written), "any bytes are written as valid JSON");
  invariant(is_utf8(bytes) == simdjson::validate_utf8(bytes), "UTF-8 is what simdjson takes for it");
  invariant(!is_utf8(bytes) || json::unquote(written, scratch) == bytes, "text reads back as it was written");
}

}  // namespace

void try_input(std::string_view input) {
  static simdjson::dom::parser parser;
  check_writer(input);
  const simdjson::padded_string padded(input);
  const auto flaw = json::scan(input);
  invariant(flaw.has_value() == json::validate(padded).has_value(), "the fast path and the scanner agree");
  if (flaw) {
    invariant(flaw->offset <= input.size(), "a flaw lies within the text");
    const auto earlier = json::scan(input.substr(0, flaw->offset));
    invariant(!earlier || earlier->offset == flaw->offset, "the flaw is the first");
    return;
  }

  const auto value = trim(input);
  const auto hash = ingest::hash_json(value, 1);
  invariant(hash == ingest::hash_json(rearranged(value), 1), "content is blind to spacing and member order");
  invariant(hash != ingest::hash_json('[' + std::string(value) + ']', 1), "content is not blind to nesting");

  simdjson::dom::element theirs;
  const auto error = parser.parse(padded).get(theirs);
  if (!error) return compare(value, theirs);
  // Depth is left to the unit tests, and std::regex recurses for each character.
  if (error == simdjson::DEPTH_ERROR || input.size() > 512) return;
  invariant(!parser.parse(tamed(input)).error(), "only huge numbers and lone surrogates pass us and not simdjson");
}

}  // namespace outbox::fuzz
