#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/recovery/undelivered.hpp"

// The lines that `export` prints and `send` loads. Each wraps the CloudEvent that one agent would relay to another,
// with the request headers that carry what an event cannot.
namespace outbox::app {

// False if a content type or attribute was not UTF-8, and so had to be changed.
bool append_export_line(std::string& out, const store::Undelivered& message);

struct ExportLine {
  // Nothing if the line is not from an export. Throws std::invalid_argument if it is, but cannot be loaded.
  static std::optional<ExportLine> parse(std::string_view line);

  std::string_view event;
  std::vector<std::string> headers;
};

}  // namespace outbox::app
