#pragma once

#include <filesystem>
#include <stdexcept>

#include "core/log.hpp"
#include "deliver/options.hpp"
#include "http/server/address.hpp"
#include "ingest/options.hpp"
#include "store/options.hpp"

namespace outbox::http {
class TlsContext;
}  // namespace outbox::http

namespace outbox::app {

// Wrong usage or configuration: exit code 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// From flags and OUTBOXD_* variables. Each beats the file, unless it is empty.
struct Overrides {
  std::string config_file;
  std::string data_dir;
  std::string listen;
  std::string admin_listen;
  std::string to;
  std::string log_level;
  std::size_t shards = 0;
  std::optional<bool> allow_anonymous;
};

struct Config {
  Overrides source;
  std::filesystem::path data_dir;
  std::size_t shards = 1;
  log::Level log_level = log::Level::info;
  http::Address listen{.port = 3000};
  http::Address admin_listen{.port = 3001};
  std::shared_ptr<const http::TlsContext> tls, admin_tls;  // none for plain HTTP
  bool allow_anonymous = false;
  std::string admin_token;  // empty to use the generated one
  ingest::Options ingest;
  store::Options store;
  std::vector<deliver::SinkOptions> sinks;
};

// Throws a UsageError that names the file, the line and the key.
Config load_config(const Overrides& overrides);

struct Reloaded {
  Config config;                           // with the running values of the keys below
  std::vector<std::string> needs_restart;  // keys that have changed, but cannot while the agent runs
};

// Reads again what `running` came from. Throws as `load_config` does.
Reloaded reload_config(const Config& running);

// For commands that post: OUTBOXD_INGEST_TOKEN, else the file's first token, else empty.
std::string load_ingest_token(const std::string& config_file);

// Only `data_dir` and `admin_token`, so that a command needs neither the sinks' secrets nor their files.
Config load_location(const std::string& config_file, const std::string& data_dir, bool needs_token);

}  // namespace outbox::app
