#pragma once

#include "core/clock.hpp"
#include "core/json/writer.hpp"
#include "http/server/response.hpp"

namespace outbox::http {

// The answer to /health on either listener, and to /ready when it passes.
inline void report_ok(Response& response) {
  json::Writer(response.body)
      .begin_object()
      .member("status", "ok")
      .member("timestamp", format_time(system_clock().wall()))
      .end_object();
}

}  // namespace outbox::http
