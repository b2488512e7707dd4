#pragma once

#include "http/server/request.hpp"
#include "ingest/options.hpp"

namespace outbox::ingest {

// What a provider's headers claim about a webhook's body. It points into the request and the settings.
class Signature {
 public:
  // Needs only the headers. Refuses a request that has no signature.
  Signature(const http::Request& request, const Verification& verification);

  void require_fresh(WallTime now) const;
  void require_match(std::string_view body) const;

 private:
  std::string_view required_header(const std::string& name) const;
  void read_github();
  void read_stripe();
  void read_standard();

  const http::Request& request_;
  const Verification& verification_;
  std::optional<std::string_view> timestamp_;
  std::string head_;                      // what was signed ahead of the body
  std::vector<std::string_view> claims_;  // several while the provider rotates its secret
};

}  // namespace outbox::ingest
