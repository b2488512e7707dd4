#include "support/agent.hpp"

#include <csignal>

#include <gtest/gtest.h>

#include "app/agent.hpp"
#include "app/data_dir.hpp"
#include "core/text.hpp"

namespace outbox::test {
namespace {

constexpr const char* any_port = "127.0.0.1:0";

std::string token_for(const app::Config& config) {
  return config.admin_token.empty() ? app::DataDir(config.data_dir).read(app::DataDir::token_file) : config.admin_token;
}

}  // namespace

Response TestAgent::post(std::string_view target, std::string_view body, Headers headers) const {
  if (std::ranges::none_of(headers, [](const auto& h) { return equal_ignoring_case(h.first, "content-type"); })) {
    headers.emplace_back("Content-Type", "application/json");
  }
  return Wire(ingest_address).round_trip(format_request("POST", target, body, headers));
}

Response TestAgent::post_lines(std::string_view target, std::string_view lines, Headers headers) const {
  headers.emplace_back("Content-Type", "application/x-ndjson");
  return post(target, lines, std::move(headers));
}

Response TestAgent::get(std::string_view target) const {
  return Wire(ingest_address).round_trip(format_request("GET", target));
}

Response TestAgent::admin(std::string_view method, std::string_view target, std::string_view body) const {
  return Wire(admin_address).round_trip(format_request(method, target, body, {{"Authorization", "Bearer " + token}}));
}

double TestAgent::metric(std::string_view series) const {
  for (const auto& line : lines_of(admin_get("/metrics").body)) {
    if (line.starts_with(std::string(series) + ' ')) return std::stod(line.substr(series.size()));
  }
  throw std::runtime_error(fmt::format("there is no metric {}", series));
}

std::vector<std::string> TestAgent::take_payloads(const std::string& sink) const {
  std::vector<std::string> payloads;
  for (;;) {
    std::string results;
    for (const Json& leased :
         admin_post("/v1/sinks/" + sink + "/claim", R"({"max":1000})").json()["messages"].items()) {
      payloads.push_back(payload_of(leased));
      results += fmt::format(R"({}{{"id":{},"lease_token":{},"outcome":"delivered"}})", results.empty() ? "" : ",",
                             leased["id"].raw(), leased["lease_token"].raw());
    }
    if (results.empty()) return payloads;
    EXPECT_EQ(admin_post("/v1/sinks/" + sink + "/settle", R"({"results":[)" + results + "]}").status, 200);
  }
}

Finished TestAgent::command(std::vector<std::string> arguments, std::string input) const {
  arguments.insert(arguments.end(), {"--data-dir", data_dir});
  return run_outboxd({std::move(arguments), std::move(input)});
}

AgentProcess::AgentProcess(std::string_view toml, Launch extra) : launch(std::move(extra)) {
  launch.arguments.insert(launch.arguments.begin(), {"serve", "--config", config_file, "--data-dir", data_dir});
  launch.environment.insert(launch.environment.end(),
                            {"OUTBOXD_LISTEN=127.0.0.1:0", "OUTBOXD_ADMIN_LISTEN=127.0.0.1:0", "OUTBOXD_SHARDS=2"});
  start(toml);
}

AgentProcess::~AgentProcess() {
  if (!process->is_running()) return;
  EXPECT_EQ(stop(), 0) << log();
}

void AgentProcess::start(std::string_view toml) {
  configure(toml);
  start();
}

void AgentProcess::start() {
  process.reset();
  const app::DataDir files(data_dir);
  // A killed agent leaves it behind, and it is the last that a new one writes.
  files.remove(app::DataDir::admin_url_file);
  process = std::make_unique<Process>(launch);
  const auto is_up = [&] { return !files.read(app::DataDir::admin_url_file).empty(); };
  if (!eventually([&] { return is_up() || !process->is_running(); }) || !is_up()) {
    throw std::runtime_error("outboxd did not start:\n" + log());
  }
  const auto address_in = [&](const char* file) {
    const auto url = files.read(file);
    return http::Address::parse(url.substr(url.find("//") + 2)).value();
  };
  ingest_address = address_in(app::DataDir::ingest_url_file);
  admin_address = address_in(app::DataDir::admin_url_file);
  token = files.read(app::DataDir::token_file);
}

int AgentProcess::stop() {
  process->signal(SIGTERM);
  return process->wait().exit_code;
}

EmbeddedAgent::EmbeddedAgent(std::string_view toml) { start(toml); }

EmbeddedAgent::~EmbeddedAgent() { stop(); }

void EmbeddedAgent::start(std::string_view toml) {
  configure(toml);
  start();
}

// Before any thread starts: a proxy that the user has set must not get an embedded agent's traffic.
[[maybe_unused]] const int proxies_off = setenv("no_proxy", "*", 1);

void EmbeddedAgent::start() {
  stop();
  const bool sets_shards = read_file(config_file).find("shards") != std::string::npos;
  const auto config = app::load_config({.config_file = config_file,
                                        .data_dir = data_dir,
                                        .listen = any_port,
                                        .admin_listen = any_port,
                                        .shards = sets_shards ? 0U : 1U});
  agent_ = std::make_unique<app::Agent>(config, clock);
  ingest_address = agent_->ingest_address();
  admin_address = agent_->admin_address();
  token = token_for(config);
}

void EmbeddedAgent::stop() {
  if (agent_) agent_->grace = grace;
  agent_.reset();
}

void EmbeddedAgent::advance(Duration step) {
  clock.advance(step);
  status();
}

std::string payload_of(const Json& message) {
  const Json encoded = message["payload_base64"];
  return encoded.is_null() ? message["payload"].raw() : decode_base64(encoded.text()).value();
}

}  // namespace outbox::test
