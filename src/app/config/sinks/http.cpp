#include "app/config/sinks/types.hpp"
#include "app/data_dir.hpp"
#include "core/text.hpp"
#include "deliver/sinks/http/options.hpp"

namespace outbox::app {

// URLs and header values may hold secrets, so no error repeats them.
DestinationPointer read_http_sink(Section& section) {
  deliver::HttpOptions http;
  section.require("url");
  section.read("url", http.url);
  if (!http.url.empty() && !http::is_http_url(http.url)) section.fail("url", "must be an http:// or https:// URL");
  http.format = static_cast<deliver::Format>(
      section.choice("format", {"single", "ndjson", "json_array", "cloudevents"}).value_or(0));
  section.read("headers", http.headers);
  for (const auto& [name, value] : http.headers) {
    if (!is_name(name)) section.fail("headers", fmt::format("'{}' is not a header name", printable(name)));
    if (equal_ignoring_case(name, "content-length") || equal_ignoring_case(name, "transfer-encoding")) {
      section.fail("headers", name + " is set by the agent");
    }
    if (std::ranges::any_of(value, is_control))
      section.fail("headers", fmt::format("the value of {} holds a line break or control character", name));
  }
  section.read_table("tls", [&](Section& tls) {
    tls.read("ca", http.client.ca_file);
    http.client.ca_file = expand_home(http.client.ca_file);
    if (std::error_code error; tls.has("ca") && !std::filesystem::is_regular_file(http.client.ca_file, error))
      tls.fail("ca", "there is no such file");
  });
  return std::make_shared<deliver::HttpOptions>(std::move(http));
}

DestinationPointer http_sink_at(const std::string& url) {
  if (!http::is_http_url(url)) throw UsageError("--to is not a valid URL");
  auto http = std::make_shared<deliver::HttpOptions>();
  http->url = url;
  return http;
}

}  // namespace outbox::app
