// The same disk under the whole agent, so that the store thread and the replies are covered too.
#include "support/agent.hpp"

#include <future>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "core/text.hpp"
#include "core/units.hpp"
#include "power_cut/sweep.hpp"
#include "support/receiver.hpp"

namespace outbox::test {
namespace {

constexpr std::string_view small_store = "storage = { max_size = '4MiB', min_free = 1 }\n";

void expect_no_incident(const TestAgent& agent) {
  const Json storage = agent.status()["storage"];
  EXPECT_EQ(storage["startup_check"].text(), "ok");
  EXPECT_EQ(storage["incidents"].raw(), "[]");
}

void cut_power_and_restart(Disk& disk, EmbeddedAgent& agent, Dice& dice) {
  disk.stop();
  agent.stop();
  disk.set_script({});
  disk.resume_after_power_cut(dice);
  agent.start();
}

// Payloads by id.
using Accepted = std::map<std::string, std::string>;

// Posts until it is refused. Every 202 counts, even one that comes after the cut.
Accepted produce(const TestAgent& agent, const std::string& name) {
  Accepted accepted;
  Wire wire(agent.ingest_address);
  for (std::size_t number = 0; number < 10'000; ++number) {
    const auto payload = fmt::format("{} reading {}", name, number);
    const Response reply = wire.round_trip(format_request("POST", "/ingest", payload));
    if (reply.status != 202) {
      EXPECT_EQ(reply.status, 503) << reply;
      return accepted;
    }
    accepted[reply.id()] = payload;
  }
  ADD_FAILURE() << "it accepts without a disk";
  return accepted;
}

// Returns how many messages were acknowledged, and how many of those never arrived.
std::pair<std::size_t, std::size_t> cut_power_under_producers(std::uint64_t seed, bool weakens_syncs = false) {
  Dice dice(seed);
  seed_entropy(seed);
  Disk disk;
  if (weakens_syncs) Disk::weaken_syncs();
  // What is delivered before the cut arrives whatever the disk does, so mostly the receiver is down until the end.
  Receiver receiver({}, {.starts_down = seed % 3 != 0});
  EmbeddedAgent agent(
      fmt::format("shards = 2\n{}sinks.default = {{ type = 'http', url = '{}', format = 'cloudevents' }}", small_store,
                  receiver.url()));
  Accepted accepted;
  // The first cut comes within the first few commits after the very first start.
  for (const std::size_t changes : {40, 600, 150}) {
    Tripwire tripwire({Disk::Fate::stop, false}, dice.below(changes));
    disk.set_script(std::ref(tripwire));
    std::vector<std::future<Accepted>> producers;
    while (producers.size() < 32) {
      const auto name = fmt::format("producer {}.{}", changes, producers.size());
      producers.push_back(std::async(std::launch::async, produce, std::cref(agent), name));
    }
    for (auto& producer : producers) accepted.merge(producer.get());
    EXPECT_TRUE(disk.is_stopped());
    cut_power_and_restart(disk, agent, dice);
    // With weak syncs, the agent rightly reports what it has lost.
    if (!weakens_syncs) expect_no_incident(agent);
  }

  if (seed % 3 != 0) receiver.come_up();
  EXPECT_TRUE(eventually([&] {
    agent.advance(1s);
    return agent.count("pending") + agent.count("leased") + agent.count("retrying") == 0;
  }));
  const auto acknowledged = accepted.size();
  Accepted arrived;
  for (const auto& body : receiver.accepted_bodies()) {
    for (const Json& event : Json(body).items()) {
      const auto payload = decode_base64(event["data_base64"].text()).value();
      EXPECT_THAT(payload, testing::MatchesRegex("producer [0-9]+\\.[0-9]+ reading [0-9]+"));
      EXPECT_EQ(arrived.try_emplace(event["id"].text(), payload).first->second, payload);
    }
  }
  std::erase_if(accepted, [&](const auto& message) { return arrived[message.first] == message.second; });
  return {acknowledged, accepted.size()};
}

TEST(AgentPowerCut, EveryAcknowledgedIdArrives) {
  const auto first = setting("OUTBOX_POWER_CUT_SEED", 1);
  std::size_t total = 0;
  for (auto seed = first; seed < first + setting("OUTBOX_POWER_CUTS", 300) / 100; ++seed) {
    const auto [acknowledged, lost] = cut_power_under_producers(seed);
    ASSERT_EQ(lost, 0U) << "of " << acknowledged << ", with seed " << seed;
    total += acknowledged;
  }
  EXPECT_GT(total, 0U);
  fmt::print("{} messages were acknowledged\n", total);
}

TEST(AgentPowerCut, CatchesAStoreThatSyncsOnlyAtCheckpoints) {
  std::uint64_t seed = 1;
  while (seed < 20 && cut_power_under_producers(seed, true).second == 0) ++seed;
  EXPECT_LT(seed, 20U);
}

// Producers and a worker of a pull sink, taking turns. Each call must be answered, if only with a refusal.
class Clients {
 public:
  explicit Clients(EmbeddedAgent& agent) : agent_(agent) {}

  void post(const std::string& name, std::size_t lines, std::size_t size) {
    std::vector<std::string> payloads;
    std::string body;
    while (payloads.size() < lines)
      body +=
          payloads.emplace_back(fmt::format(R"(["{}",{},"{}"])", name, payloads.size(), std::string(size, 'x'))) + '\n';
    requests_[name] = body;
    sent_.insert(payloads.begin(), payloads.end());
    send(name);
  }

  void work() {
    const Response claim = agent_.admin_post("/v1/sinks/default/claim", R"({"max":50})");
    if (!is_granted(claim)) return;
    std::string results;
    for (const Json& message : claim.json()["messages"].items()) {
      const auto id = message["id"].text();
      EXPECT_EQ(id_by_payload_.try_emplace(payload_of(message), id).first->second, id) << "it is stored twice";
      results += fmt::format(R"({}{{"id":"{}","lease_token":{},"outcome":"delivered"}})", results.empty() ? "" : ",",
                             id, message["lease_token"].raw());
    }
    if (!results.empty()) is_granted(agent_.admin_post("/v1/sinks/default/settle", R"({"results":[)" + results + "]}"));
  }

  // Returns whether all are now acknowledged.
  bool resend_refused() {
    for (const auto& name : std::exchange(refused_, {})) send(name);
    return refused_.empty();
  }

  void expect_all_to_arrive() {
    for (int round = 0; round < 20 && id_by_payload_.size() < sent_.size(); ++round) {
      agent_.advance(10min);
      work();
    }
    std::set<std::string> payloads, ids;
    for (const auto& [payload, id] : id_by_payload_) {
      payloads.insert(payload);
      ids.insert(id);
    }
    EXPECT_TRUE(payloads == sent_) << payloads.size() << " arrived of " << sent_.size();
    EXPECT_EQ(ids, acknowledged_ids_);
  }

 private:
  static bool is_granted(const Response& reply) {
    if (reply.status / 100 == 2) return true;
    EXPECT_THAT(reply.outcome(), testing::AnyOf("503 store_failed", "503 disk_headroom"));
    return false;
  }

  void send(const std::string& name) {
    const Response reply = agent_.post_lines("/ingest", requests_[name], {{"Idempotency-Key", name}});
    if (!is_granted(reply)) return refused_.push_back(name);
    for (const auto& id : reply.ids()) acknowledged_ids_.insert(id);
  }

  EmbeddedAgent& agent_;
  std::map<std::string, std::string> requests_, id_by_payload_;
  std::vector<std::string> refused_;
  std::set<std::string> sent_, acknowledged_ids_;
};

void try_failing(Tripwire& tripwire) {
  seed_entropy(1);
  Disk disk;
  EmbeddedAgent agent(small_store);
  // A failed sync ends the process, which tests/e2e_ingest checks.
  disk.set_script(
      [&](const Disk::Call& call) { return call.kind == Disk::Call::Kind::sync ? Disk::Fate::pass : tripwire(call); });
  Clients clients(agent);
  for (int round = 0; round < 3; ++round) {
    clients.post(fmt::format("one-{}", round), 1, 100);
    clients.post(fmt::format("many-{}", round), 20, 3 * KiB);
    clients.work();
    agent.advance(2s);
  }

  disk.set_script({});
  agent.advance(2s);
  EXPECT_EQ(agent.get("/ready").outcome(), "200 ok");
  EXPECT_TRUE(clients.resend_refused());
  Dice dice(1);
  cut_power_and_restart(disk, agent, dice);
  expect_no_incident(agent);
  clients.expect_all_to_arrive();
  EXPECT_EQ(agent.admin_post("/v1/verify", "{}").json()["ok"].text(), "true");
}

class AgentIoSweep : public testing::TestWithParam<Fault> {};

TEST_P(AgentIoSweep, EachCallIsAnsweredAndNoAnswerIsFalse) {
  const auto stride = setting("OUTBOX_SWEEP_STRIDE", is_sanitized ? 11 : 1);
  EXPECT_GT(sweep(GetParam(), stride, try_failing) * stride, 10U);
}

INSTANTIATE_TEST_SUITE_P(, AgentIoSweep, each_fault, testing::PrintToStringParamName());

}  // namespace
}  // namespace outbox::test
