#include "ingest/keys.hpp"

#include <fmt/core.h>

#include "core/refusal.hpp"
#include "core/text.hpp"

namespace outbox::ingest {
namespace {

// One pass over valid JSON, however deep.
class JsonHasher {
 public:
  JsonHasher(std::string_view text, std::uint64_t seed) : rest_(text), seed_(seed) {}

  Hash128 value() {
    const char opener = peek();
    if (opener != '{' && opener != '[') {
      // The seed keeps "1" and 1 apart.
      return hash128(json::text_of(json::take_value(rest_), scratch_), opener == '"' ? seed_ : ~seed_);
    }
    rest_.remove_prefix(1);
    Hash128 children;
    while (peek() != '}' && peek() != ']') {
      if (opener == '[') {
        children = hash_pair(children, value(), seed_);
      } else {
        // A sum, because it ignores order.
        const Hash128 name = value();
        const Hash128 member = hash_pair(name, value(), seed_);
        children = {children.low + member.low, children.high + member.high};
      }
    }
    rest_.remove_prefix(1);
    return hash_pair({static_cast<std::uint64_t>(opener), 0}, children, ~seed_);
  }

 private:
  char peek() {
    while (is_space(rest_.front()) || rest_.front() == ',' || rest_.front() == ':') rest_.remove_prefix(1);
    return rest_.front();
  }

  std::string_view rest_;
  std::uint64_t seed_;
  std::string scratch_;
};

[[noreturn]] void refuse_missing(std::string_view purpose, std::string_view what) {
  throw Refusal(Code::missing_key, fmt::format("this topic's {} needs {}", purpose, what));
}

std::string_view header_value(const KeySource& source, const KeyInput& input, std::string_view purpose) {
  const auto value = input.request.header(source.header).value_or("");
  if (value.empty()) refuse_missing(purpose, "the header " + source.header);
  return value;
}

// Null and "" identify nothing, and treating them as keys would make unrelated messages duplicates.
std::string_view pointed_value(const json::Pointer& pointer, const KeyInput& input, std::string_view purpose) {
  if (!input.is_json) refuse_missing(purpose, fmt::format("{}, but the payload is not JSON", pointer.text()));
  const auto value = pointer.find(input.payload);
  if (!value) refuse_missing(purpose, fmt::format("{}, which the payload does not have", pointer.text()));
  if (*value == "null" || *value == R"("")")
    refuse_missing(purpose, fmt::format("{}, which is {}", pointer.text(), *value));
  return *value;
}

}  // namespace

std::optional<KeySource> KeySource::parse(std::string_view text) {
  constexpr std::string_view header_prefix = "header:";
  if (equal_ignoring_case(text, "content")) return KeySource{};
  if (starts_with_ignoring_case(text, header_prefix)) {
    const auto name = trim(text.substr(header_prefix.size()));
    return is_name(name) ? std::optional(KeySource{.header = to_lower(name)}) : std::nullopt;
  }
  auto pointer = json::Pointer::parse(text);
  return pointer ? std::optional(KeySource{.pointer = std::move(pointer)}) : std::nullopt;
}

std::uint64_t key_seed(std::uint64_t store_seed, std::string_view topic, KeyOrigin origin) {
  return hash64(topic, store_seed + static_cast<std::uint64_t>(origin));
}

Hash128 hash_pair(Hash128 first, Hash128 second, std::uint64_t seed) {
  const std::array both{first, second};
  return hash128({reinterpret_cast<const char*>(both.data()), sizeof both}, seed);
}

Hash128 hash_json(std::string_view value, std::uint64_t seed) { return JsonHasher(value, seed).value(); }

Hash128 dedupe_key(const std::vector<KeySource>& sources, const KeyInput& input, std::uint64_t seed) {
  constexpr std::string_view purpose = "dedupe_key";
  Hash128 key;
  bool headers_only = true;
  for (const KeySource& source : sources) {
    const Hash128 part = source.pointer         ? hash_json(pointed_value(*source.pointer, input, purpose), seed)
                         : !source.is_content() ? hash128(header_value(source, input, purpose), seed)
                         : input.is_json        ? hash_json(input.payload, seed)
                                                : hash128(input.payload, seed + 1);
    key = hash_pair(key, part, seed);
    headers_only &= !source.header.empty();
  }
  // A batch's messages share their headers, yet are not duplicates of each other.
  return headers_only ? hash_pair(key, {input.index, 0}, seed) : key;
}

std::string_view ordering_key(const KeySource& source, const KeyInput& input, std::string& scratch) {
  constexpr std::string_view purpose = "ordering_key";
  return source.pointer ? json::text_of(pointed_value(*source.pointer, input, purpose), scratch)
                        : header_value(source, input, purpose);
}

}  // namespace outbox::ingest
