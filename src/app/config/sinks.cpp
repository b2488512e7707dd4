#include "app/config/sinks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/config/credentials.hpp"
#include "app/config/sinks/types.hpp"
#include "app/config/storage.hpp"
#include "core/text.hpp"

namespace outbox::app {
namespace {

struct SinkType {
  std::string_view name;  // also the scheme of its URL, with an "s" for TLS
  DestinationPointer (*read)(Section&);
  DestinationPointer (*at)(const std::string& url) = nullptr;
  std::string_view url_form;
};

constexpr auto sink_types = std::to_array<SinkType>({
    {"http", read_http_sink, http_sink_at, "http(s)://HOST/PATH"},
    {"file", read_file_sink, file_sink_at, "file:PATH"},
#ifdef OUTBOXD_WITH_pubsub
    {"pubsub", read_pubsub_sink, pubsub_sink_at, "pubsub://PROJECT/TOPIC"},
#endif
#ifdef OUTBOXD_WITH_postgres
    {"postgres", read_postgres_sink},
#endif
#ifdef OUTBOXD_WITH_kafka
    {"kafka", read_kafka_sink, kafka_sink_at, "kafka://HOST:PORT/TOPIC"},
#endif
#ifdef OUTBOXD_WITH_mqtt
    {"mqtt", read_mqtt_sink, mqtt_sink_at, "mqtt://HOST:PORT/TOPIC"},
#endif
});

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
  read_max_backlog(section, policy);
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

}  // namespace

deliver::SinkOptions read_sink(const std::string& name, Section& section) {
  deliver::SinkOptions sink;
  sink.policy.name = name;
  read_policy(section, sink.policy);
  std::vector<std::string_view> names(sink_types.size());
  std::ranges::transform(sink_types, names.begin(), &SinkType::name);
  names.emplace_back("pull");
  const auto type = section.choice("type", names);
  if (!type) section.fail("type", fmt::format("is required: one of {}", fmt::join(names, ", ")));
  if (*type < sink_types.size()) {
    sink.destination = sink_types[*type].read(section);
  } else {
    make_pull(sink.policy);
    section.read("lease", sink.policy.lease);
    section.read_number("max_leased", sink.policy.max_leased, 1, 1'000'000);
    sink.worker_tokens = read_tokens(section);
  }
  sink.digest = section.digest();
  return sink;
}

deliver::SinkOptions default_sink(const std::string& url) {
  deliver::SinkOptions sink;
  sink.policy.name = "default";
  if (url.empty()) {
    make_pull(sink.policy);
    return sink;
  }
  std::vector<std::string_view> forms;
  for (const SinkType& type : sink_types) {
    if (!type.at) continue;
    forms.push_back(type.url_form);
    if (starts_with_ignoring_case(url, fmt::format("{}:", type.name)) ||
        starts_with_ignoring_case(url, fmt::format("{}s://", type.name))) {
      sink.destination = type.at(url);
    }
  }
  if (!sink.destination) throw UsageError(fmt::format("--to must be one of {}", fmt::join(forms, ", ")));
  return sink;
}

}  // namespace outbox::app
