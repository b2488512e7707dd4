#pragma once

#include <random>

#include <gmock/gmock.h>

#include "rig.hpp"

// What the directed tests share.
namespace outbox::store {

using Payloads = std::vector<std::string>;
using testing::ElementsAre;
using testing::IsEmpty;

inline const Verdict no_connection{.outcome = Outcome::unavailable, .error = "refused", .sink_wide = true};
inline const Verdict http_404{.outcome = Outcome::unavailable, .error = "HTTP 404"};
inline const Verdict http_500{.outcome = Outcome::failed, .error = "HTTP 500"};
inline const Verdict http_400{.outcome = Outcome::rejected, .error = "HTTP 400", .reply = "no such unit"};

inline Payloads numbered(const std::string& prefix, std::size_t count) {
  Payloads payloads(count);
  for (std::size_t i = 0; i < count; ++i) payloads[i] = prefix + std::to_string(i);
  return payloads;
}

// Distinct, and they compress only to half.
inline Payloads noise(std::size_t count, std::size_t size, std::uint32_t seed = 1) {
  std::mt19937 random(seed);
  Payloads payloads(count, std::string(size, ' '));
  for (auto& payload : payloads) std::ranges::generate(payload, [&] { return "0123456789ABCDEF"[random() % 16]; });
  return payloads;
}

inline std::uint64_t used_bytes(Rig& rig) { return rig.run(&Engine::status).used_bytes; }

// Runs `step(Engine&, Position)` to the end of the log.
inline Change run_steps(Rig& rig, const auto& step) {
  Change total{.next = 0};
  while (total.next) total += rig.run([&](Engine& engine) { return step(engine, total.next.value_or(0)); });
  return total;
}

inline Verification verify(Rig& rig) {
  Verification found;
  while (!found.is_done) rig.run([&](Engine& engine) { engine.verify(found); });
  return found;
}

inline Payloads payloads_of(const Batch& batch) {
  Payloads payloads(batch.messages.size());
  for (std::size_t i = 0; i < payloads.size(); ++i) payloads[i] = batch.messages.payload(i);
  return payloads;
}

using Answer = std::function<Verdict(const Batch&)>;

// Answers `verdict` to any batch that holds a payload starting with "bad".
inline Answer poisoned(const Verdict& verdict) {
  return [verdict](const Batch& batch) {
    const auto is_bad = [](const std::string& payload) { return payload.starts_with("bad"); };
    return std::ranges::any_of(payloads_of(batch), is_bad) ? verdict : Verdict{};
  };
}
inline Answer always(const Verdict& verdict) {
  return [verdict](const Batch&) { return verdict; };
}

struct Traffic {
  Payloads delivered;
  std::size_t attempts = 0;
};

// Acts as one publisher for `span`, or until there is nothing to wait for. Each attempt takes a millisecond.
inline Traffic publish(Rig& rig, const Claim& claim, Duration span, const Answer& answer = always({})) {
  Traffic traffic;
  for (const Instant end = rig.now() + span; rig.now() < end;) {
    const Batch batch = rig.claim(claim);
    if (batch.messages.empty()) {
      if (rig.claimable_at() == never) break;
      rig.advance(std::min(rig.claimable_at(), end) - rig.now());
      continue;
    }
    ++traffic.attempts;
    rig.advance(1ms);
    const Verdict verdict = answer(batch);
    rig.settle(batch, verdict);
    if (verdict.outcome == Outcome::delivered) std::ranges::copy(payloads_of(batch), back_inserter(traffic.delivered));
  }
  return traffic;
}

// As "payload class attempts".
inline Payloads dead_letters(Rig& rig) {
  Payloads found;
  for (const MessageView& view : rig.list({.dead = true})) {
    const Standing& standing = view.standings.front();
    found.push_back(fmt::format("{} {} {}", view.content.payload(0), standing.dead_class, standing.attempts));
  }
  return found;
}

}  // namespace outbox::store
