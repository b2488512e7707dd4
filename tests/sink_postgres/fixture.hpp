#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "conformance/valve.hpp"
#include "e2e_delivery/common.hpp"
#include "sink_postgres/server.hpp"

namespace outbox::test {

inline std::string postgres_sink(const std::string& url, std::string_view more) {
  return fmt::format("[sinks.default]\ntype = 'postgres'\nurl = '{}'\n{}\n{}\n", url, quick_retries, more);
}

// A server, and an agent that reaches it through a valve.
class Postgres : public testing::Test {
 protected:
  void start_agent(std::string_view keys, std::string_view user = "postgres") {
    agent.emplace(postgres_sink(server.url(valve.port(), user), keys));
  }

  // So that they leave as one batch.
  void post_together(const Texts& payloads) {
    agent->admin_post("/v1/sinks/default/pause");
    const auto lines = fmt::format("{}", fmt::join(payloads, "\n"));
    EXPECT_EQ(agent->post_lines("/ingest/readings", lines).outcome(), "202 queued");
    agent->admin_post("/v1/sinks/default/resume");
  }

  testing::AssertionResult settles(std::int64_t delivered, std::int64_t dead = 0) const {
    std::ignore = eventually([&] { return agent->count("delivered") + agent->count("dead") >= delivered + dead; });
    if (agent->count("delivered") == delivered && agent->count("dead") == dead) return testing::AssertionSuccess();
    return testing::AssertionFailure() << agent->status().raw() << dead_letters(*agent).raw();
  }

  testing::AssertionResult reports(std::string_view words) const {
    if (eventually([&] { return last_error(*agent).find(words) != std::string::npos; }))
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << agent->status().raw();
  }

  Texts reasons_of_death() const { return dead_letters(*agent).texts("error"); }
  Finished probe() const { return run_outboxd({{"check", "--probe", "--config", agent->config_file}}); }

  PostgresServer server;
  Valve valve{server.port};
  std::optional<AgentProcess> agent;
};

}  // namespace outbox::test
