#pragma once

#include "ingest/directives.hpp"
#include "store/requests.hpp"

namespace outbox::ingest {

// What one message has beyond its request's directives. Only CloudEvents differ within a request.
struct Particulars {
  std::string topic;
  std::string content_type;
  bool is_json = false;
  std::optional<Priority> priority;
  bool is_relayed = false;  // from another agent, whose priority stands even beside an ordering key
  std::string ordering_key;
  std::string identity;  // the dedupe key, unless the topic sets its own
  std::string replay;    // sets an operator's replay apart from the original, under either kind of key
  std::vector<Attribute> attributes;
};

// Turns payloads into messages: applies the limits and the topic's options, and works out the keys.
class Builder {
 public:
  Builder(const Options& options, std::uint64_t store_seed, const http::Request& request, const Directives& directives,
          store::Append& out)
      : options_(options), store_seed_(store_seed), request_(request), directives_(directives), out_(out) {}

  // Holds for the payloads that are added from now on.
  void describe(Particulars particulars);
  // `payload` lies in the append's bytes.
  void add(Extent payload);

 private:
  void keep_headers(Envelope& envelope, bool is_relayed) const;
  Extent store_key(std::string_view key);

  const Options& options_;
  std::uint64_t store_seed_;
  const http::Request& request_;
  const Directives& directives_;
  store::Append& out_;

  const TopicOptions* topic_ = nullptr;
  std::uint32_t envelope_ = 0;
  bool is_json_ = false;
  Extent given_ordering_key_;
  std::optional<Hash128> identity_;
  std::uint64_t dedupe_seed_ = 0;
  std::string scratch_;
};

}  // namespace outbox::ingest
