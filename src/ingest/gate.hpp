#pragma once

#include "ingest/signature.hpp"

namespace outbox::ingest {

// On what grounds a request may post. With neither a token nor a signature, it is because the listener asks for none.
struct Admission {
  bool has_token = false;
  std::optional<Signature> signature;  // still to be checked
  std::string signed_topic;
};

// Decides who may post, from the headers alone.
class Gate {
 public:
  // Holds until `options` change.
  explicit Gate(const Options& options);

  // Whether there are no credentials to check.
  bool is_open() const { return is_open_; }
  // Refuses whoever may not.
  Admission admit(const http::Request& request) const;

 private:
  const Options* options_;
  bool is_open_;
};

}  // namespace outbox::ingest
