#include "app/config/topics.hpp"

#include "app/config/credentials.hpp"
#include "core/text.hpp"

namespace outbox::app {
namespace {

using Scheme = ingest::Verification::Scheme;

std::vector<std::string> read_kept_headers(Section& section) {
  // With a request's hundred Outbox-Meta names, a relayed event must stay within the attributes that it may have.
  constexpr std::size_t names_max = 16;
  std::vector<std::string> given, names;
  section.read("keep_headers", given);
  for (const std::string& each : given) {
    const auto name = to_lower(each);
    if (!is_name(name)) section.fail("keep_headers", fmt::format("'{}' is not a header name", printable(each)));
    if (name.ends_with("authorization"))
      section.fail("keep_headers", each + " holds credentials, which would be stored and shown");
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  if (names.size() > names_max) section.fail("keep_headers", fmt::format("may list {} names at most", names_max));
  return names;
}

void read_verification(Section& section, ingest::Verification& verify) {
  section.require("scheme");
  section.require("secrets");
  verify.scheme = static_cast<Scheme>(section.choice("scheme", {"github", "stripe", "standard"}).value_or(0));
  if (verify.scheme == Scheme::standard) {
    verify.keys = read_webhook_keys(section, "secrets");
  } else {
    section.read("secrets", verify.keys);
  }
  if (section.has("secrets") && (verify.keys.empty() || std::ranges::count(verify.keys, "") != 0))
    section.fail("secrets", "must list at least one secret, and no empty one");
  section.read("tolerance", verify.tolerance, 1s);
  if (section.has("tolerance") && section.has("scheme") && verify.scheme == Scheme::github)
    section.fail("tolerance", "does not apply, for GitHub signs no time");
}

}  // namespace

ingest::TopicOptions read_topic(Section& section) {
  ingest::TopicOptions topic;
  section.read_number("priority", topic.priority, 0, 255);
  section.read("number_sequences", topic.number_sequences);
  std::vector<std::string> dedupe_key;
  section.read("dedupe_key", dedupe_key);
  for (const auto& text : dedupe_key) {
    const auto source = ingest::KeySource::parse(text);
    if (!source)
      section.fail("dedupe_key", R"(must be JSON pointers such as "/device_id", "header:NAME", or "content")");
    topic.dedupe_key.push_back(*source);
  }
  std::string ordering_key;
  section.read("ordering_key", ordering_key);
  if (!ordering_key.empty()) {
    topic.ordering_key = ingest::KeySource::parse(ordering_key);
    if (!topic.ordering_key || topic.ordering_key->is_content()) {
      section.fail("ordering_key", R"(must be a JSON pointer such as "/device_id", or "header:NAME")");
    }
  }
  topic.keep_headers = read_kept_headers(section);
  section.read_table("verify", [&](Section& verify) { read_verification(verify, topic.verify.emplace()); });
  return topic;
}

}  // namespace outbox::app
