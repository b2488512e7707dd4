#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/json/view.hpp"
#include "core/messages.hpp"
#include "core/units.hpp"

namespace outbox::ingest {

// Where a key, or a part of one, is read from.
struct KeySource {
  // A JSON pointer, "header:NAME" or "content".
  static std::optional<KeySource> parse(std::string_view text);

  std::optional<json::Pointer> pointer;
  std::string header;  // in lower case
  bool is_content() const { return !pointer && header.empty(); }
};

// How a provider signs its webhooks.
struct Verification {
  enum class Scheme { github, stripe, standard };

  Scheme scheme = Scheme::github;
  std::vector<std::string> keys;  // as the HMAC takes them
  Duration tolerance = 5min;      // for the signed time, either way
};

struct TopicOptions {
  Priority priority = default_priority;
  std::vector<KeySource> dedupe_key;
  std::optional<KeySource> ordering_key;
  bool number_sequences = false;
  std::vector<std::string> keep_headers;  // in lower case
  std::optional<Verification> verify;
};

struct Options {
  const TopicOptions& topic(std::string_view name) const {
    static const TopicOptions defaults;
    const auto declared = topics.find(name);
    return declared == topics.end() ? defaults : declared->second;
  }

  std::vector<std::string> tokens;  // with none, anyone may post to a topic that verifies no signature
  std::size_t max_message_size = 32 * MiB;
  std::size_t max_request_size = 64 * MiB;
  std::map<std::string, TopicOptions, std::less<>> topics;
};

inline constexpr std::size_t messages_per_request_max = 100'000;
inline constexpr std::size_t key_size_max = 1 * KiB;

}  // namespace outbox::ingest
