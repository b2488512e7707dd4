#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "core/units.hpp"
#include "support/agent.hpp"

namespace outbox::test {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::HasSubstr;
using testing::IsEmpty;

inline const std::string byte_order_mark = "\xEF\xBB\xBF";

inline Headers typed(const std::string& content_type) { return {{"Content-Type", content_type}}; }

inline std::string repeated(std::string_view piece, std::size_t times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

inline std::string nested(std::size_t depth) { return std::string(depth, '[') + '1' + std::string(depth, ']'); }

// `outcome` is as `Response::outcome` has it, and the error must contain `words`.
inline testing::AssertionResult refused(const Response& reply, std::string_view outcome, std::string_view words) {
  if (reply.outcome() == outcome && reply.json()["error"].text().find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "expected " << outcome << " with '" << words << "', got " << reply;
}

}  // namespace outbox::test
