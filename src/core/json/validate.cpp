#include "core/json/validate.hpp"

#include <simdjson.h>

#include "core/units.hpp"

namespace outbox::json {

static_assert(padding >= simdjson::SIMDJSON_PADDING);

// simdjson's yes is final. Its no is not: it turns down huge numbers and lone surrogates, and cannot say where.
std::optional<Flaw> validate(std::string_view padded_text, std::size_t wrapping) {
  // Its buffers take up to 14 times the text, so large texts go to the scanner too.
  constexpr std::size_t size_max = 1 * MiB;
  thread_local simdjson::dom::parser parser = [] {
    simdjson::dom::parser shallower(size_max);
    // It does not count an empty innermost container, so the scanner judges depths near the limit.
    if (shallower.allocate(4 * KiB, depth_max - 2)) throw std::bad_alloc();
    return shallower;
  }();
  // It would also pass over a byte-order mark, which is no part of JSON.
  if (padded_text.size() <= size_max && !padded_text.starts_with('\xEF') &&
      !parser.parse(padded_text.data(), padded_text.size(), false).error()) {
    return std::nullopt;
  }
  return scan(padded_text, wrapping);
}

}  // namespace outbox::json
