#pragma once

#include <CLI/CLI.hpp>

#include "app/commands/operate.hpp"
#include "app/config/config.hpp"

// The flags that several commands share. They are inline because CLI11 is slow to compile, so only main.cpp does.
namespace outbox::app {

inline constexpr const char* finding_heading = "Finding the agent";

inline void add_duration(CLI::App& command, const std::string& flag, Duration& duration, const std::string& summary) {
  const auto set = [flag, &duration](const std::string& text) {
    const auto parsed = parse_duration_or_seconds(text);
    if (!parsed || *parsed < 1ms) throw UsageError(flag + " must be a duration above zero, such as 30s or 5m");
    duration = *parsed;
  };
  command.add_option_function<std::string>(flag, set, summary)->type_name("DURATION");
}

inline void add_certificates(CLI::App& command, Target& target) {
  const auto add = [&](const char* flag, std::string& file, const char* variable, const char* summary) {
    command.add_option(flag, file, summary)->type_name("FILE")->envname(variable)->group(finding_heading);
  };
  add("--ca", target.ca_file, "OUTBOXD_CA", "The authority that signed the certificate at --url");
  add("--cert", target.cert_file, "OUTBOXD_CERT", "A client certificate");
  add("--key", target.key_file, "OUTBOXD_KEY", "Its private key");
}

inline void add_location(CLI::App& command, std::string& config_file, std::string& data_dir,
                         const char* heading = finding_heading) {
  command.add_option("-c,--config", config_file, "The configuration file")
      ->type_name("FILE")
      ->envname("OUTBOXD_CONFIG")
      ->group(heading);
  command.add_option("--data-dir", data_dir, "The agent's data directory (default ~/.local/state/outboxd)")
      ->type_name("DIR")
      ->envname("OUTBOXD_DATA_DIR")
      ->group(heading);
}

inline void add_settings(CLI::App& command, Overrides& overrides) {
  add_location(command, overrides.config_file, overrides.data_dir, "Options");
  command
      .add_option("--to", overrides.to, "Deliver everything to http(s)://, file:, pubsub://, kafka:// or mqtt(s)://")
      ->type_name("URL")
      ->envname("OUTBOXD_TO");
  command.add_option("--listen", overrides.listen, "Where producers post (default 127.0.0.1:3000)")
      ->type_name("ADDR")
      ->envname("OUTBOXD_LISTEN");
  command
      .add_option("--admin-listen", overrides.admin_listen,
                  "Where the admin API and metrics are (default 127.0.0.1:3001)")
      ->type_name("ADDR")
      ->envname("OUTBOXD_ADMIN_LISTEN");
  const auto set_anonymous = [&overrides](bool allowed) { overrides.allow_anonymous = allowed; };
  command.add_option_function<bool>("--allow-anonymous", set_anonymous, "Let --listen go beyond loopback")
      ->expected(0)
      ->envname("OUTBOXD_ALLOW_ANONYMOUS");
  // Not a validator, since CLI11 silently drops a variable that fails one.
  const auto set_shards = [&overrides](std::size_t shards) {
    if (shards < 1 || shards > 256) throw UsageError("--shards must be from 1 to 256");
    overrides.shards = shards;
  };
  command.add_option_function<std::size_t>("--shards", set_shards, "Threads for HTTP (default: the CPUs, less one)")
      ->envname("OUTBOXD_SHARDS");
  command.add_option("--log-level", overrides.log_level, "debug, info, warning or error")
      ->type_name("LEVEL")
      ->envname("OUTBOXD_LOG_LEVEL");
}

inline void add_paging(CLI::App& command, Operation& operation) {
  command.add_option("--limit", operation.limit, "How many to show")
      ->check(CLI::Range(1, 10'000))
      ->capture_default_str();
  command.add_option("--cursor", operation.cursor, "Go on where an earlier page ended");
}

inline void add_dead_filters(CLI::App& command, Operation& operation) {
  command.add_option("--class", operation.dead_class, "Only rejected, exhausted, expired or corrupt ones");
  command.add_option("--topic", operation.topic, "Only this topic");
  command.add_option("--since", operation.since,
                     "Only those that died since a time (2026-07-28T12:00:00Z) or within a duration (2h)");
}

}  // namespace outbox::app
