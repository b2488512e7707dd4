#pragma once

#include <map>
#include <set>

#include "store/requests.hpp"
#include "store/views.hpp"

namespace outbox::store {

// Throws, so that RapidCheck can shrink the schedule.
inline void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(std::string("broken rule: ") + rule);
}

struct Accepted {
  MessageId id;
  Envelope envelope;
  std::string payload;
  std::string ordering_key;
  int key = 0;  // stands for topic and ordering key; 0 is none
};

// What one sink is owed, as a plain list. It does not predict which messages a claim takes, or when: it judges
// whether what the store did was allowed.
class Reference {
 public:
  enum class Fate { waiting, leased, dead, gone };
  struct Entry {
    const Accepted* message;
    Instant born;
    Fate fate = Fate::waiting;
    std::uint64_t token = 0;
    Instant lease_end = never;
    std::uint32_t setbacks = 0;  // no fewer than the attempts that it has used up
    bool out_of_order = false;   // requeued after its key went on without it
  };

  explicit Reference(SinkPolicy policy) : policy_(std::move(policy)) {}

  void accept(const Accepted& message, Instant now) { entries.emplace(message.id.position, Entry{&message, now}); }
  void expire_leases(Instant now);
  void release_own_leases();
  void check_claim(const Batch& batch, const Claim& limits, Instant now);
  void check_settlement(const Report& report, const Settlement& settlement);
  void check_renewal(const Report& report, const Renewal& renewal, Instant now);
  void check_change(const std::vector<MessageId>& ids, const Change& change, bool requeued, Instant now);
  // Takes over the deaths that time has caused, if they were due.
  void check_dead(const std::vector<MessageView>& listed, Instant now);
  void check_backlog(const std::vector<MessageView>& listed) const;
  void check_counters(const SinkCounters& counters) const;

  std::vector<MessageId> ids(Fate fate) const;
  bool holds(std::uint64_t token, const MessageId& id) const;

  std::map<Position, Entry> entries;
  bool paused = false;

 private:
  Entry& entry(const MessageId& id);
  bool is_exhausted(const Entry& entry) const;
  bool is_too_old(const Entry& entry, Instant now) const;
  void check_order(const Batch& batch, const Claim& limits);

  SinkPolicy policy_;
  std::uint64_t delivered_ = 0;
  std::set<std::uint64_t> tokens_;
};

}  // namespace outbox::store
