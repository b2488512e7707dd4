#include "app/config/config.hpp"

#include "app/config/credentials.hpp"
#include "app/config/sinks.hpp"
#include "app/config/storage.hpp"
#include "app/config/topics.hpp"
#include "app/data_dir.hpp"
#include "core/text.hpp"
#include "http/server/tls.hpp"
#include "runtime/shard.hpp"

namespace outbox::app {
namespace {

constexpr std::string_view address_rule = "must be IP:PORT, such as 127.0.0.1:3000 or [::1]:3000";
constexpr const char* ingest_token_variable = "OUTBOXD_INGEST_TOKEN";
constexpr const char* admin_token_variable = "OUTBOXD_ADMIN_TOKEN";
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

void read_data_dir(Section& root, Config& config) {
  std::string data_dir;
  root.read("data_dir", data_dir);
  config.data_dir = expand_home(data_dir);
}

void settle_data_dir(const std::string& given, Config& config) {
  if (!given.empty()) config.data_dir = expand_home(given);
  if (config.data_dir.empty()) config.data_dir = DataDir::default_path();
}

void read_root(Section& root, Config& config) {
  read_data_dir(root, config);
  root.read_number("shards", config.shards, 1, 256);
  if (const auto level = root.choice("log_level", level_names)) config.log_level = static_cast<log::Level>(*level);
  root.read_table("ingest", [&](Section& ingest) {
    read_address(ingest, config.listen);
    ingest.read("allow_anonymous", config.allow_anonymous);
    config.ingest.tokens = read_tokens(ingest);
    config.tls = read_listener_tls(ingest);
    ingest.read_size("max_message_size", config.ingest.max_message_size, 128 * MiB);
    config.ingest.max_request_size = std::max(config.ingest.max_request_size, config.ingest.max_message_size);
    ingest.read_size("max_request_size", config.ingest.max_request_size, 128 * MiB);
  });
  root.read_table("admin", [&](Section& admin) {
    read_address(admin, config.admin_listen);
    config.admin_token = read_token(admin);
    config.admin_tls = read_listener_tls(admin);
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
  config.allow_anonymous = overrides.allow_anonymous.value_or(config.allow_anonymous);
  if (auto token = token_from_environment(ingest_token_variable); !token.empty()) config.ingest.tokens = {token};
  if (auto token = token_from_environment(admin_token_variable); !token.empty()) config.admin_token = token;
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

void require_credentials_beyond_loopback(const Config& config) {
  const bool has_credentials = !config.ingest.tokens.empty() || (config.tls && config.tls->demands_certificates());
  if (config.listen.is_loopback() || has_credentials || config.allow_anonymous) return;
  throw UsageError(fmt::format(
      "listening on {} would let anyone who can reach it post messages; set {}, or tokens or tls.client_ca under "
      "[ingest]; or, if that is meant, set allow_anonymous = true there, or pass --allow-anonymous",
      config.listen.text(), ingest_token_variable));
}

// Keeps in `next` what a running agent cannot change.
std::vector<std::string> hold_back(const Config& running, Config& next) {
  std::vector<std::string> keys;
  const auto hold = [&](const char* key, auto member, bool is_changed) {
    if (!is_changed) return;
    keys.emplace_back(key);
    next.*member = running.*member;
  };
  hold("data_dir", &Config::data_dir, next.data_dir != running.data_dir);
  hold("shards", &Config::shards, next.shards != running.shards);
  hold("ingest.listen", &Config::listen, next.listen.text() != running.listen.text());
  hold("ingest.tls", &Config::tls, !next.tls != !running.tls);
  hold("admin.listen", &Config::admin_listen, next.admin_listen.text() != running.admin_listen.text());
  hold("admin.tls", &Config::admin_tls, !next.admin_tls != !running.admin_tls);
  next.store.file = running.store.file;
  return keys;
}

}  // namespace

Config load_config(const Overrides& overrides) {
  Config config;
  config.shards = default_shard_count();
  config.source = overrides;
  if (!overrides.config_file.empty()) {
    Section::read_file(overrides.config_file, [&](Section& root) { read_root(root, config); });
  }
  apply_overrides(overrides, config);
  require_credentials_beyond_loopback(config);
  config.store.file = config.data_dir / "outbox.db";
  for (const auto& sink : config.sinks) config.store.sinks.push_back(sink.policy);
  return config;
}

Reloaded reload_config(const Config& running) {
  // A pipe would now read as an empty file, which has no sinks and no tokens.
  const std::string& file = running.source.config_file;
  if (std::error_code error; std::filesystem::exists(file, error) && !std::filesystem::is_regular_file(file, error))
    throw UsageError(file + " is not a regular file, so it cannot be read again");
  Reloaded reloaded{load_config(running.source)};
  reloaded.needs_restart = hold_back(running, reloaded.config);
  require_credentials_beyond_loopback(reloaded.config);
  return reloaded;
}

std::string load_ingest_token(const std::string& config_file) {
  if (auto token = token_from_environment(ingest_token_variable); !token.empty() || config_file.empty()) return token;
  std::vector<std::string> tokens;
  Section::read_file(config_file, [&](Section& root) {
    root.read_table("ingest", [&](Section& ingest) {
      tokens = read_tokens(ingest);
      ingest.pass_over_the_rest();
    });
    root.pass_over_the_rest();
  });
  return tokens.empty() ? "" : tokens.front();
}

Config load_location(const std::string& config_file, const std::string& data_dir, bool needs_token) {
  Config config;
  if (needs_token) config.admin_token = token_from_environment(admin_token_variable);
  if (!config_file.empty()) {
    Section::read_file(config_file, [&](Section& root) {
      if (data_dir.empty()) read_data_dir(root, config);
      root.read_table("admin", [&](Section& admin) {
        if (needs_token && config.admin_token.empty()) admin.read("token", config.admin_token);
        admin.pass_over_the_rest();
      });
      root.pass_over_the_rest();
    });
  }
  settle_data_dir(data_dir, config);
  return config;
}

}  // namespace outbox::app
