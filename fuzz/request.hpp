#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/refusal.hpp"
#include "ingest/options.hpp"
#include "store/requests.hpp"

namespace outbox::fuzz {

struct Request {
  std::string target;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
};

// Holds one of the two.
struct Outcome {
  std::optional<store::Append> append;
  std::optional<Refusal> refusal;
};

// Small limits, and the topics `keyed` (/id is both keys), `content` and `header` (X-Key is both keys, and
// is kept, as X-Kept is).
const ingest::Options& ingest_options();

// Parses as the ingest listener does, and checks what holds for every request.
Outcome parse(const Request& request, const ingest::Options& options = ingest_options());

// The same messages and keys, or the same code of refusal.
bool same(const Outcome& a, const Outcome& b);

}  // namespace outbox::fuzz
