#include "app/config/sinks/types.hpp"
#include "app/data_dir.hpp"
#include "core/text.hpp"
#include "deliver/sinks/file/options.hpp"

namespace outbox::app {

DestinationPointer read_file_sink(Section& section) {
  auto file = std::make_shared<deliver::FileOptions>();
  std::string path;
  section.require("path");
  section.read("path", path);
  file->path = expand_home(path);
  if (section.choice("format", {"ndjson", "cloudevents"}) == 1) file->format = deliver::Format::cloudevents;
  return file;
}

DestinationPointer file_sink_at(const std::string& url) {
  auto file = std::make_shared<deliver::FileOptions>();
  file->path = expand_home(url.substr(starts_with_ignoring_case(url, "file:///") ? 7 : 5));
  if (file->path.empty()) throw UsageError("--to needs a path after file:");
  return file;
}

}  // namespace outbox::app
