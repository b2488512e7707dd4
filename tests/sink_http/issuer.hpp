#pragma once

#include <map>
#include <mutex>

#include "core/text.hpp"
#include "e2e_delivery/common.hpp"
#include "http/percent.hpp"

namespace outbox::test {

// Issues access tokens for one fake server, and checks them for another.
class Issuer {
 public:
  std::string issue() {
    const std::lock_guard lock(mutex_);
    auto token = fmt::format("token-{}", expiries_.size());
    expiries_["Bearer " + token] = std::chrono::steady_clock::now() + lifetime.load();
    return token;
  }
  Reply grant() {
    return {.body = fmt::format(R"({{"access_token":"{}","token_type":"bearer","expires_in":{}}})", issue(),
                                lifetime.load().count())};
  }

  bool admits(const Received& request) {
    const std::lock_guard lock(mutex_);
    const auto found = expiries_.find(request.header("Authorization"));
    return found != expiries_.end() && request.arrived < found->second;
  }
  void revoke_all() {
    const std::lock_guard lock(mutex_);
    for (auto& entry : expiries_) entry.second = {};
  }
  std::size_t issued() {
    const std::lock_guard lock(mutex_);
    return expiries_.size();
  }

  std::atomic<std::chrono::seconds> lifetime{1h};

 private:
  std::mutex mutex_;
  std::map<std::string, std::chrono::steady_clock::time_point> expiries_;
};

// Posts while the first token is revoked and the second grows old, and expects every message to be delivered.
inline void expect_delivery_across_tokens(const TestAgent& agent, Issuer& issuer) {
  std::int64_t posted = 20;
  agent.post_lines("/ingest", json_lines(20));
  ASSERT_TRUE(reaches(agent, "delivered", posted));
  issuer.revoke_all();
  ASSERT_TRUE(eventually([&] {
    agent.post_lines("/ingest", json_lines(2));
    return !reaches(agent, "delivered", posted += 2) || issuer.issued() >= 3;
  }));
  EXPECT_EQ(agent.count("delivered"), posted);
  EXPECT_EQ(agent.count("dead"), 0);
}

using Form = std::map<std::string, std::string>;

inline Form form_of(const Received& request) {
  Form form;
  if (request.header("Content-Type") != "application/x-www-form-urlencoded") return form;
  for (std::string_view rest = request.body; !rest.empty();) {
    std::string field(take_until(rest, '&'));
    std::ranges::replace(field, '+', ' ');
    const auto equals = field.find('=');
    form[field.substr(0, equals)] = http::percent_decode(field.substr(equals + 1));
  }
  return form;
}

// Runs `outboxd check --probe`.
inline Finished probe(const std::string& toml, Texts environment = {}) {
  const Scratch files;
  return run_outboxd({{"check", "--probe", "--config", files.write("outboxd.toml", toml)}, "", std::move(environment)});
}

}  // namespace outbox::test
