#pragma once

#include <exception>

#include "core/policy/verdict.hpp"

namespace outbox::deliver::postgres {

// Ends an attempt.
struct Failure : std::exception {
  explicit Failure(Verdict how, std::string_view code = "") : verdict(std::move(how)), sqlstate(code) {}
  const char* what() const noexcept override { return verdict.error.c_str(); }

  Verdict verdict;
  std::string sqlstate;  // empty unless the server refused a statement
};

inline Failure out_of_reach(std::string error, std::string reply = "") {
  return Failure(
      {.outcome = Outcome::unavailable, .error = std::move(error), .reply = std::move(reply), .sink_wide = true});
}

// What the server's refusal of a statement means for the messages in it.
Failure refusal(std::string_view sqlstate, std::string reply);

}  // namespace outbox::deliver::postgres
