#pragma once

#include "core/hash.hpp"
#include "http/server/request.hpp"
#include "ingest/options.hpp"

namespace outbox::ingest {

// A key, or a part of one, that a message does not have is refused as `missing_key`.
struct KeyInput {
  const http::Request& request;
  std::string_view payload;
  bool is_json;
  std::size_t index;  // in the request
};

// Keys of different origins never meet, even if their text is the same.
enum class KeyOrigin : std::uint64_t { idempotency_header = 1, event_identity, topic_setting };

// Dedupe is per topic, and the store's own seed keeps producers from choosing collisions.
std::uint64_t key_seed(std::uint64_t store_seed, std::string_view topic, KeyOrigin origin);

Hash128 dedupe_key(const std::vector<KeySource>& sources, const KeyInput& input, std::uint64_t seed);
// The result may lie in the payload, the request or `scratch`.
std::string_view ordering_key(const KeySource& source, const KeyInput& input, std::string& scratch);

// The same for JSON that differs only in spacing, escapes or the order of members. Numbers count as text.
Hash128 hash_json(std::string_view value, std::uint64_t seed);
Hash128 hash_pair(Hash128 first, Hash128 second, std::uint64_t seed);

}  // namespace outbox::ingest
