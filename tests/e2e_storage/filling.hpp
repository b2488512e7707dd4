#pragma once

#include <random>
#include <set>

#include "e2e_delivery/common.hpp"

namespace outbox::test {

// Posts distinct readings that compress only to half, and remembers which were acknowledged.
class Producer {
 public:
  explicit Producer(const TestAgent& agent, std::size_t size = 1000) : agent_(agent), size_(size) {}

  Response post(std::size_t count = 50) {
    std::string lines;
    for (std::size_t i = 0; i < count; ++i) {
      std::string noise(size_, ' ');
      std::ranges::generate(noise, [&] { return "0123456789abcdef"[random_() % 16]; });
      lines += fmt::format("{{\"noise\":\"{}\"}}\n", noise);
    }
    Response response = agent_.post_lines("/ingest", lines);
    if (response.status == 202) std::ranges::move(lines_of(lines), std::back_inserter(acknowledged));
    return response;
  }
  // Returns the refusal.
  Response fill() {
    for (;;) {
      if (Response response = post(); response.status != 202) return response;
    }
  }

  Texts acknowledged;

 private:
  const TestAgent& agent_;
  std::size_t size_;
  std::mt19937 random_{1};
};

// Of ndjson bodies.
inline std::multiset<std::string> lines_received(const Receiver& receiver) {
  std::multiset<std::string> lines;
  for (const auto& body : receiver.accepted_bodies()) {
    for (auto& line : lines_of(body)) lines.insert(std::move(line));
  }
  return lines;
}

inline testing::AssertionResult arrived_once_each(const Receiver& receiver, const Producer& producer) {
  const auto received = lines_received(receiver);
  if (received == std::multiset(producer.acknowledged.begin(), producer.acknowledged.end())) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << received.size() << " arrived, of " << producer.acknowledged.size();
}

inline testing::AssertionResult drains(const TestAgent& agent, const Producer& producer,
                                       std::string_view sink = "default") {
  return reaches(agent, "delivered", std::ssize(producer.acknowledged), sink);
}

inline std::uint64_t size_of_store(const TestAgent& agent) {
  return std::filesystem::file_size(agent.data_dir + "/outbox.db") +
         std::filesystem::file_size(agent.data_dir + "/outbox.db-wal");
}

}  // namespace outbox::test
