#pragma once

#include <string>
#include <string_view>

#include "core/refusal.hpp"

namespace outbox::http {

struct Response {
  void clear();
  void refuse(const Refusal& refusal);
  // The status line and headers, up to and including the blank line.
  void append_head(std::string& out) const;

  unsigned status = 200;
  std::string_view content_type = "application/json";
  std::string extra_headers;  // whole lines
  std::string body;
};

}  // namespace outbox::http
