#include "app/config/sinks.hpp"

#include "app/data_dir.hpp"
#include "core/text.hpp"

namespace outbox::app {
namespace {

using deliver::Format;

void make_pull(SinkPolicy& policy) {
  policy.lease = 30s;
  policy.max_leased = 10'000;
}

void read_retry(Section& section, RetryPolicy& retry) {
  section.read("initial", retry.initial);
  section.read("max", retry.max);
  // Setting one of the two moves the other's default out of its way.
  if (!section.has("max")) retry.max = std::max(retry.max, retry.initial);
  if (!section.has("initial")) retry.initial = std::min(retry.max, retry.initial);
  if (retry.max < retry.initial) section.fail("max", "must not be less than initial");
  section.read_number("max_attempts", retry.max_attempts, 1, INT32_MAX);
  section.read("max_age", retry.max_age);
}

void read_policy(Section& section, SinkPolicy& policy) {
  section.read("topics", policy.topics);
  for (std::string glob : policy.topics) {
    std::ranges::replace_if(
        glob, [](char c) { return std::string_view("*?[]!").find(c) != std::string_view::npos; }, 'x');
    if (!is_name(glob)) section.fail("topics", R"(must be topic names or globs, such as ["alerts", "readings.*"])");
  }
  section.read_number("concurrency", policy.concurrency, 1, 1024);
  section.read("timeout", policy.timeout);
  section.read_table("batch", [&](Section& batch) {
    batch.read_number("max_messages", policy.batch.max_messages, 1, 100'000);
    batch.read_size("max_size", policy.batch.max_size, 256 * MiB);
    batch.read("linger", policy.batch.linger, Duration::zero());
  });
  section.read_table("retry", [&](Section& retry) { read_retry(retry, policy.retry); });
  section.read_table("breaker", [&](Section& breaker) {
    breaker.read("enabled", policy.breaker.enabled);
    breaker.read_number("failures", policy.breaker.failures, 1, INT32_MAX);
    breaker.read("cooldown", policy.breaker.cooldown);
  });
  section.read_table("rate_limit", [&](Section& limit) {
    limit.read_number("messages", policy.rate_limit.messages, 1, INT32_MAX);
    limit.read_size("bytes", policy.rate_limit.bytes);
  });
  policy.dead_blocks_key = section.choice("ordered_on_dead", {"block", "skip"}).value_or(0) == 0;
}

// URLs and header values may hold secrets, so no error repeats them.
deliver::HttpOptions read_http(Section& section) {
  deliver::HttpOptions http;
  section.require("url");
  section.read("url", http.url);
  if (!http.url.empty() && !http::is_http_url(http.url)) section.fail("url", "must be an http:// or https:// URL");
  http.format =
      static_cast<Format>(section.choice("format", {"single", "ndjson", "json_array", "cloudevents"}).value_or(0));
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
  return http;
}

deliver::FileOptions read_file_sink(Section& section) {
  std::string path;
  section.require("path");
  section.read("path", path);
  return {expand_home(path),
          section.choice("format", {"ndjson", "cloudevents"}) == 1 ? Format::cloudevents : Format::ndjson};
}

}  // namespace

deliver::SinkOptions read_sink(const std::string& name, Section& section) {
  deliver::SinkOptions sink;
  sink.policy.name = name;
  read_policy(section, sink.policy);
  const auto type = section.choice("type", {"http", "file", "pull"});
  if (!type) section.fail("type", "is required: one of http, file, pull");
  if (type == 0) {
    sink.destination = read_http(section);
  } else if (type == 1) {
    sink.destination = read_file_sink(section);
  } else {
    make_pull(sink.policy);
    section.read("lease", sink.policy.lease);
    section.read_number("max_leased", sink.policy.max_leased, 1, 1'000'000);
  }
  return sink;
}

deliver::SinkOptions default_sink(const std::string& url) {
  deliver::SinkOptions sink;
  sink.policy.name = "default";
  if (url.empty()) {
    make_pull(sink.policy);
  } else if (http::is_http_url(url)) {
    sink.destination = deliver::HttpOptions{.url = url};
  } else if (starts_with_ignoring_case(url, "file:") && url.size() > 5) {
    sink.destination =
        deliver::FileOptions{.path = expand_home(url.substr(starts_with_ignoring_case(url, "file:///") ? 7 : 5))};
  } else {
    throw UsageError("--to must be an http:// or https:// URL, or file:PATH");
  }
  return sink;
}

}  // namespace outbox::app
