#include <fmt/core.h>

#include "app/config/sinks/http.hpp"
#include "app/config/sinks/types.hpp"
#include "app/data_dir.hpp"
#include "core/text.hpp"
#include "deliver/sinks/pubsub/options.hpp"

namespace outbox::app {
namespace {

namespace pubsub = deliver::pubsub;

// An id, a number, or an id within a domain: "example.com:plant".
bool is_project(std::string project) {
  std::ranges::replace(project, ':', '.');
  return is_name(project) && project.front() != '.';
}

// What "{topic}" makes of each message's topic is judged when it is sent.
bool is_topic_setting(const std::string& topic) { return pubsub::makes_valid_topic(topic, "any"); }

// Returns false if no emulator is named.
bool aim_at_emulator(deliver::PubsubOptions& options) {
  const auto host = pubsub::environment_variable("PUBSUB_EMULATOR_HOST");
  if (host.empty()) return false;
  options.endpoint = "http://" + host;
  if (host.find('/') != std::string::npos || !http::is_http_url(options.endpoint)) {
    throw UsageError("PUBSUB_EMULATOR_HOST must be HOST:PORT, without a scheme");
  }
  options.client.proxy = "";
  return true;
}

// This machine's own Google credentials should not cross a network unencrypted by accident.
bool is_in_the_clear(const std::string& endpoint) {
  constexpr std::string_view plain = "http://";
  const auto origin = http::origin_of(endpoint);
  if (!origin.starts_with(plain)) return false;
  const auto address = http::Address::parse(origin.substr(plain.size()));
  return !address || !address->is_loopback();
}

}  // namespace

DestinationPointer read_pubsub_sink(Section& section) {
  auto options = std::make_shared<deliver::PubsubOptions>();
  section.require("project");
  section.read("project", options->project);
  if (section.has("project") && !is_project(options->project))
    section.fail("project", "must be a project's id or number");
  section.require("topic");
  section.read("topic", options->topic);
  if (section.has("topic") && !is_topic_setting(options->topic)) {
    section.fail("topic", fmt::format("a topic's name {}", pubsub::topic_rule));
  }
  read_url(section, "endpoint", options->endpoint);
  while (options->endpoint.ends_with('/')) options->endpoint.pop_back();
  read_tls_and_proxy(section, options->client);
  options->secrets.add_url(options->endpoint);
  options->secrets.add_url(options->client.proxy.value_or(""));

  std::string path;
  section.read("credentials", path);
  if ((!section.has("endpoint") && aim_at_emulator(*options)) || path == "none") return options;
  if (path.empty() && is_in_the_clear(options->endpoint)) {
    section.fail("endpoint",
                 R"(is plain http://, so set credentials: "none" for an emulator, or a file if that is meant)");
  }
  section.depend_on_file(path.empty() ? pubsub::environment_variable("GOOGLE_APPLICATION_CREDENTIALS")
                                      : expand_home(path).native());
  try {
    options->credentials =
        path.empty() ? pubsub::find_default_credentials() : pubsub::read_credentials(expand_home(path));
  } catch (const std::runtime_error& error) {
    section.fail(path.empty() ? "" : "credentials", error.what());
  }
  return options;
}

DestinationPointer pubsub_sink_at(const std::string& url) {
  constexpr std::string_view scheme = "pubsub://";
  auto options = std::make_shared<deliver::PubsubOptions>();
  std::string_view rest = starts_with_ignoring_case(url, scheme) ? std::string_view(url).substr(scheme.size()) : "";
  options->project = take_until(rest, '/');
  options->topic = rest;
  if (!is_project(options->project) || !is_topic_setting(options->topic)) {
    throw UsageError(fmt::format("--to must be pubsub://PROJECT/TOPIC, where a topic's name {}", pubsub::topic_rule));
  }
  if (aim_at_emulator(*options)) return options;
  try {
    options->credentials = pubsub::find_default_credentials();
  } catch (const std::runtime_error& error) {
    throw UsageError(error.what());
  }
  return options;
}

}  // namespace outbox::app
