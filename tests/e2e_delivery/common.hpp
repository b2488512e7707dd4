#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/agent.hpp"
#include "support/receiver.hpp"

namespace outbox::test {

using Texts = std::vector<std::string>;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

inline constexpr std::string_view quick_retries = R"(
retry = { initial = "10ms", max = "50ms" }
breaker = { cooldown = "20ms" }
)";

inline std::string http_sink(const std::string& url, std::string_view more = "", std::string_view name = "default") {
  return fmt::format("[sinks.{}]\ntype = 'http'\nurl = '{}'\n{}\n{}\n", name, url, quick_retries, more);
}

inline std::string file_sink(const std::string& path, std::string_view more = "", std::string_view name = "default") {
  return fmt::format("[sinks.{}]\ntype = 'file'\npath = '{}'\n{}\n{}\n", name, path, quick_retries, more);
}

// Distinct JSON Lines, each with `padding` more bytes.
inline std::string json_lines(std::size_t count, std::string_view kind = "reading", std::size_t padding = 0) {
  std::string lines;
  for (std::size_t i = 0; i < count; ++i) lines += fmt::format("{{\"{}\":{}{:{}}}}\n", kind, i, "", padding);
  return lines;
}

inline Receiver::Script answering(int status, const std::string& body = "") {
  return [=](const Received&) { return Reply{.status = status, .body = body}; };
}

// Waits until one of a sink's numbers in the status is `wanted`.
inline testing::AssertionResult reaches(const TestAgent& agent, std::string_view what, std::int64_t wanted,
                                        std::string_view sink = "default") {
  if (eventually([&] { return agent.count(what, sink) == wanted; })) return testing::AssertionSuccess();
  return testing::AssertionFailure() << agent.status().raw();
}

inline testing::AssertionResult circuit_opens(const TestAgent& agent, std::string_view sink = "default") {
  if (eventually([&] { return agent.status()["sinks"][sink]["state"].text() == "circuit_open"; })) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << agent.status().raw();
}

inline std::string last_error(const TestAgent& agent, std::string_view sink = "default") {
  return agent.status()["sinks"][sink]["last_error"].text();
}

inline Json dead_letters(const TestAgent& agent, const std::string& query = "") {
  return agent.admin_get("/v1/sinks/default/dead?" + query).json()["messages"];
}

}  // namespace outbox::test
