#include "recovery/mixed_store.hpp"

#include <random>

#include <gtest/gtest.h>

namespace outbox::store {
namespace {

namespace fs = std::filesystem;

const std::string blocked_key = "device-3";
const Envelope ordered{.topic = "readings", .content_type = "text/plain", .numbered = true};

// Syncs cost nothing in memory.
fs::path fast_directory() { return fs::exists("/dev/shm") ? "/dev/shm" : fs::temp_directory_path(); }

bool is_poison(std::string_view payload) { return payload.starts_with("poison"); }
Hash128 dedupe_key(const Engine& engine, std::string_view payload) { return hash128(payload, engine.hash_seed()); }

// Claims one batch and settles each message as `judge` says. False if the sink has nothing to do just now.
bool take_batch(KeptStore& store, const std::string& sink, std::size_t size,
                const std::function<Outcome(const Batch&, std::size_t)>& judge) {
  Batch batch;
  bool has_more = false;
  store.run([&](Engine& engine) {
    batch = engine.claim(sink, {.max_messages = size, .several_per_key = true});
    has_more = !batch.messages.empty() || engine.claimable_at(sink) <= engine.now();
  });
  std::map<Outcome, Report> by_outcome;
  std::set<std::string_view> stopped_keys;
  for (std::size_t i = 0; i < batch.messages.size(); ++i) {
    const auto key = batch.messages.ordering_key(i);
    const Outcome outcome = stopped_keys.contains(key) ? Outcome::released : judge(batch, i);
    if (outcome != Outcome::delivered && !key.empty()) stopped_keys.insert(key);
    by_outcome.try_emplace(outcome, Report{batch.lease_token, {}, {outcome}})
        .first->second.ids.push_back(batch.tickets[i].id);
  }
  store.run([&](Engine& engine) {
    for (const auto& each : by_outcome) engine.settle(sink, {&each.second, 1});
  });
  return has_more;
}

}  // namespace

KeptStore::KeptStore(const fs::path& from)
    : directory(fast_directory()),
      options{.file = directory.path() / "outbox.db", .min_free = 0, .sinks = {{.name = "near"}, {.name = "far"}}} {
  log::set_level(log::Level::error);
  if (!from.empty()) fs::copy(from, directory.path());
}

void KeptStore::stop() {
  keeper->finish();
  keeper.reset();
}

void KeptStore::run(const std::function<void(Engine&)>& operation) {
  for (int recoveries = 0;; ++recoveries) {
    try {
      clock.advance(10us);
      keeper->begin();
      operation(*keeper->engine());
      return keeper->commit();
    } catch (const StoreError& error) {
      if (error.kind != StoreError::Kind::damaged || recoveries > 0) throw;
      keeper->recover(error.what());
    }
  }
}

Status KeptStore::status() {
  Status status;
  run([&](Engine& engine) { status = engine.status(); });
  return status;
}

void KeptStore::overwrite(const std::string& suffix, std::uint64_t offset, std::string_view bytes) const {
  File(options.file.native() + suffix, O_WRONLY).write_at(static_cast<off_t>(offset), bytes);
}

void KeptStore::flip(const std::string& suffix, std::uint64_t offset, unsigned bits) const {
  const char byte = File(options.file.native() + suffix, O_RDONLY).byte_at(static_cast<off_t>(offset));
  overwrite(suffix, offset, std::string(1, static_cast<char>(byte ^ bits)));
}

MixedStore::MixedStore(End end) : files_(fast_directory()) {
  KeptStore store;
  store.start();
  // Each start begins a segment, so that there are many without there being many messages.
  for (int segment = 0; segment < 60; ++segment) {
    append(store, segment % 10 == 0 ? 120 : 20);
    store.stop();
    store.start();
  }
  deliver(store, "far", 500);
  store.run([](Engine& engine) { engine.pause("far"); });
  deliver(store, "near", 900);
  store.stop();
  store.start();
  for (int commit = 0; commit < 40; ++commit) append(store, commit == 20 ? 1100 : 3);
  if (end == End::stop) store.stop();
  fs::copy(store.directory.path(), files_.path());
}

void MixedStore::append(KeptStore& store, std::size_t count) {
  std::mt19937_64 random(messages_.size());
  std::vector<Message> added;
  Append request;
  for (std::size_t number = messages_.size(); added.size() < count; ++number) {
    Message& message = added.emplace_back(Message{.owed_to = {"near", "far"}});
    if (number % 3 == 0) message.key = fmt::format("device-{}", number % 5);
    const bool is_poisoned = number % 100 == 1 ? message.key.empty() : number == 318;
    message.payload = fmt::format("{} {} {:x}{:x}", is_poisoned ? "poison" : "reading", number, random(), random());
    const Envelope envelope = message.key.empty() ? Envelope{.topic = fmt::format("topic-{}", number / 7 % 4),
                                                             .priority = Priority(number % 50 == 2 ? 5 : 100)}
                                                  : ordered;
    message.topic = envelope.topic;
    if (!message.key.empty()) message.sequence = ++last_sequences_[message.key];
    add_message(request, envelope, message.payload, message.key);
    request.dedupe_keys.emplace_back();
    if (number % 4 == 0) request.dedupe_keys.back() = dedupe_key(*store.keeper->engine(), message.payload);
  }
  Receipt receipt;
  store.run([&](Engine& engine) { engine.append(request, receipt); });
  for (std::size_t i = 0; i < count; ++i) {
    added[i].id = receipt.ids[i];
    messages_[receipt.ids[i].position] = added[i];
  }
}

void MixedStore::deliver(KeptStore& store, const std::string& sink, std::size_t count) {
  for (std::size_t seen = 0; seen < count;) {
    const bool has_more = take_batch(store, sink, 50, [&](const Batch& batch, std::size_t i) {
      if (is_poison(batch.messages.payload(i))) return Outcome::rejected;
      if (++seen % 211 == 0) return Outcome::failed;
      messages_.at(batch.tickets[i].id.position).owed_to.erase(sink);
      return Outcome::delivered;
    });
    if (!has_more) store.clock.advance(1s);
  }
}

MixedStore::Fate MixedStore::drain(KeptStore& copy) const {
  Fate fate;
  std::map<std::string, std::set<Position>> arrived;
  std::map<std::pair<std::string, std::string>, Position> last_of_key;
  const auto take_all = [&](bool takes_poison) {
    for (const std::string sink : {"near", "far"}) {
      const auto judge = [&](const Batch& batch, std::size_t i) {
        const Message& sent = messages_.at(batch.tickets[i].id.position);
        EXPECT_TRUE(batch.tickets[i].id == sent.id && batch.messages.payload(i) == sent.payload &&
                    batch.messages.ordering_key(i) == sent.key && batch.messages.envelope(i).topic == sent.topic &&
                    batch.messages.records[i].sequence == sent.sequence)
            << "altered: " << sent.payload;
        if (is_poison(sent.payload) && !takes_poison) return Outcome::rejected;
        if (!sent.owed_to.contains(sink)) {
          ++fate.repeats;
        } else if (arrived[sink].insert(sent.id.position).second && !sent.key.empty()) {
          EXPECT_LE(std::exchange(last_of_key[{sink, sent.key}], sent.id.position), sent.id.position) << sent.key;
        }
        return Outcome::delivered;
      };
      // Until the backoffs from before are over too.
      for (int idle = 0; idle < 2; ++idle) {
        while (take_batch(copy, sink, 1000, judge)) idle = 0;
        copy.clock.advance(10min);
      }
    }
  };

  copy.run([](Engine& engine) { engine.resume("far"); });
  take_all(false);
  // Damage that no delivery has met.
  copy.run([](Engine& engine) { engine.database().check_pages(1, SIZE_MAX); });
  take_all(false);
  const auto unaided = arrived;

  for (const std::string sink : {"near", "far"}) {
    copy.run([&](Engine& engine) {
      std::vector<MessageId> corrupt;
      for (std::optional<Position> next = 0; next;) {
        const Page page = engine.list(sink, {.dead = true, .dead_class = "corrupt"}, *next, 1000);
        for (const MessageView& message : page.messages) corrupt.push_back(message.id);
        next = page.next;
      }
      EXPECT_EQ(engine.delete_dead(sink, corrupt).changed, corrupt.size());
      for (std::optional<Position> next = 0; next;) next = engine.requeue(sink, {.dead = true}, *next).next;
    });
  }
  take_all(true);

  for (const auto& [position, message] : messages_) {
    bool is_lost = false;
    for (const auto& sink : message.owed_to) {
      is_lost |= !arrived[sink].contains(position);
      const bool needs_help = arrived[sink].contains(position) && !unaided.at(sink).contains(position);
      EXPECT_TRUE(!needs_help || is_poison(message.payload) || message.key == blocked_key) << message.payload;
    }
    if (!is_lost) continue;
    ++fate.lost;
    fate.lost_segments.insert(segment_of(position));
  }
  const Status status = copy.status();
  for (const SinkStatus& sink : status.sinks) EXPECT_EQ(sink.counters.backlog() + sink.counters.dead, 0) << sink.name;
  for (const Incident& incident : status.incidents) fate.counted += incident.lost_messages;
  fate.incidents = status.incidents.size();
  return fate;
}

std::size_t MixedStore::forgotten_keys(KeptStore& copy) const {
  Append request;
  std::vector<MessageId> ids;
  for (std::size_t number = 0; const auto& [position, message] : messages_) {
    if (number++ % 4 != 0) continue;
    add_message(request, {.topic = message.topic}, message.payload, "");
    request.dedupe_keys.emplace_back(dedupe_key(*copy.keeper->engine(), message.payload));
    ids.push_back(message.id);
  }
  Receipt receipt;
  copy.run([&](Engine& engine) { engine.append(request, receipt); });
  std::size_t forgotten = 0;
  for (std::size_t i = 0; i < ids.size(); ++i) forgotten += receipt.ids[i] == ids[i] ? 0 : 1;
  return forgotten;
}

std::int64_t MixedStore::sequence_error(KeptStore& copy) const {
  std::uint64_t sequence = 0;
  copy.run([&](Engine& engine) {
    Append request;
    add_message(request, ordered, "one more", "device-1");
    Receipt receipt;
    engine.append(request, receipt);
    sequence = engine.look_up(receipt.ids.front()).content.records.front().sequence;
  });
  return static_cast<std::int64_t>(sequence - last_sequences_.at("device-1") - 1);
}

}  // namespace outbox::store
