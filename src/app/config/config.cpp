#include "app/config/config.hpp"

#include "app/config/sinks.hpp"
#include "app/config/storage.hpp"
#include "app/data_dir.hpp"
#include "core/text.hpp"
#include "runtime/shard.hpp"

namespace outbox::app {
namespace {

constexpr std::string_view address_rule = "must be IP:PORT, such as 127.0.0.1:3000 or [::1]:3000";
const std::initializer_list<std::string_view> level_names{"debug", "info", "warning", "error"};

void read_address(Section& section, http::Address& target) {
  std::string text;
  section.read("listen", text);
  if (text.empty()) return;
  const auto address = http::Address::parse(text);
  if (!address) section.fail("listen", address_rule);
  target = *address;
}

void override_address(std::string_view flag, const std::string& text, http::Address& target) {
  if (text.empty()) return;
  const auto address = http::Address::parse(text);
  if (!address) throw UsageError(fmt::format("{} {}", flag, address_rule));
  target = *address;
}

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
  return topic;
}

void read_data_dir(Section& root, Config& config) {
  std::string data_dir;
  root.read("data_dir", data_dir);
  config.data_dir = expand_home(data_dir);
}

void settle_data_dir(const std::string& given, Config& config) {
  if (!given.empty()) config.data_dir = expand_home(given);
  if (config.data_dir.empty()) config.data_dir = DataDir::default_path();
}

void read_root(Section& root, Config& config, bool& allow_anonymous) {
  read_data_dir(root, config);
  root.read_number("shards", config.shards, 1, 256);
  if (const auto level = root.choice("log_level", level_names)) config.log_level = static_cast<log::Level>(*level);
  root.read_table("ingest", [&](Section& ingest) {
    read_address(ingest, config.listen);
    ingest.read("allow_anonymous", allow_anonymous);
    ingest.read_size("max_message_size", config.ingest.max_message_size, 128 * MiB);
    config.ingest.max_request_size = std::max(config.ingest.max_request_size, config.ingest.max_message_size);
    ingest.read_size("max_request_size", config.ingest.max_request_size, 128 * MiB);
  });
  root.read_table("admin", [&](Section& admin) {
    read_address(admin, config.admin_listen);
    admin.read("token", config.admin_token);
    if (trim(config.admin_token) != config.admin_token || std::ranges::any_of(config.admin_token, is_control)) {
      admin.fail("token", "must fit a header: no line break, and no space at either end");
    }
  });
  read_storage(root, config.store);
  root.read_each_table("topics", [&](const std::string& name, Section& topic) {
    config.ingest.topics[name] = read_topic(topic);
    read_topic_capacity(topic, name, config.store);
  });
  root.read_each_table("sinks",
                       [&](const std::string& name, Section& sink) { config.sinks.push_back(read_sink(name, sink)); });
}

void apply_overrides(const Overrides& overrides, Config& config) {
  settle_data_dir(overrides.data_dir, config);
  if (overrides.shards != 0) config.shards = overrides.shards;
  override_address("--listen", overrides.listen, config.listen);
  override_address("--admin-listen", overrides.admin_listen, config.admin_listen);
  if (!overrides.log_level.empty()) {
    const auto* const level = std::ranges::find(level_names, to_lower(overrides.log_level));
    if (level == level_names.end()) throw UsageError("--log-level must be debug, info, warning or error");
    config.log_level = static_cast<log::Level>(level - level_names.begin());
  }
  if (!overrides.to.empty() || config.sinks.empty()) {
    std::erase_if(config.sinks, [](const auto& sink) { return sink.policy.name == "default"; });
    config.sinks.push_back(default_sink(overrides.to));
  }
}

}  // namespace

Config load_config(const Overrides& overrides) {
  Config config;
  config.shards = default_shard_count();
  bool allow_anonymous = false;
  if (!overrides.config_file.empty()) {
    Section::read_file(overrides.config_file, [&](Section& root) { read_root(root, config, allow_anonymous); });
  }
  apply_overrides(overrides, config);
  if (!config.listen.is_loopback() && !overrides.allow_anonymous.value_or(allow_anonymous)) {
    throw UsageError(
        fmt::format("listening on {} would let anyone who can reach it post messages; if that is meant, set "
                    "allow_anonymous = true under [ingest], or pass --allow-anonymous",
                    config.listen.text()));
  }
  config.store.file = config.data_dir / "outbox.db";
  for (const auto& sink : config.sinks) config.store.sinks.push_back(sink.policy);
  return config;
}

Config load_location(const std::string& config_file, const std::string& data_dir, bool needs_token) {
  Config config;
  if (!config_file.empty()) {
    Section::read_file(config_file, [&](Section& root) {
      if (data_dir.empty()) read_data_dir(root, config);
      root.read_table("admin", [&](Section& admin) {
        if (needs_token) admin.read("token", config.admin_token);
        admin.pass_over_the_rest();
      });
      root.pass_over_the_rest();
    });
  }
  settle_data_dir(data_dir, config);
  return config;
}

}  // namespace outbox::app
