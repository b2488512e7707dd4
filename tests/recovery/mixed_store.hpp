#pragma once

#include <map>
#include <set>

#include "store/log/segment.hpp"
#include "store/recovery/keeper.hpp"
#include "store/rig.hpp"
#include "support/agent.hpp"

namespace outbox::store {

// A store in memory-backed files that recovers from damage as the store thread does. Its sinks are "near" and "far".
class KeptStore {
 public:
  // On a copy of the files in `from`, if given.
  explicit KeptStore(const std::filesystem::path& from = {});

  void start() { keeper = std::make_unique<Keeper>(options, clock); }
  void stop();
  // One transaction, made again after each recovery.
  void run(const std::function<void(Engine&)>& operation);
  Status status();
  void overwrite(const std::string& suffix, std::uint64_t offset, std::string_view bytes) const;
  void flip(const std::string& suffix, std::uint64_t offset, unsigned bits = 1) const;

  loadgen::ScratchDirectory directory;
  Options options;
  test::ManualClock clock;
  std::unique_ptr<Keeper> keeper;
};

// What a store was left with: delivered history, a backlog, retries, dead letters, a blocked key, numbered ordering
// keys, dedupe keys, a paused sink, and an open segment of many small commits.
class MixedStore {
 public:
  struct Message {
    bool is_needed() const { return !owed_to.empty(); }

    MessageId id;
    std::string topic, key, payload;
    std::uint64_t sequence = 0;
    std::set<std::string> owed_to;
  };
  // What became of the messages in a copy, once both sinks have taken all they can.
  struct Fate {
    std::set<SegmentId> lost_segments;
    std::uint64_t lost = 0, counted = 0;
    std::uint64_t repeats = 0;  // of messages that had been delivered before the damage
    std::size_t incidents = 0;
  };
  // Where the files came from.
  enum class End { stop, kill };

  explicit MixedStore(End end);

  const std::filesystem::path& files() const { return files_.path(); }
  const std::map<Position, Message>& messages() const { return messages_; }
  // Fails the test if anything arrives altered or out of order, or a message that is not lost needs help to arrive.
  Fate drain(KeptStore& copy) const;
  // Offers every message that had a dedupe key again, and returns how many were not known.
  std::size_t forgotten_keys(KeptStore& copy) const;
  // Appends to an ordering key, and returns how far its sequence number is from the right one.
  std::int64_t sequence_error(KeptStore& copy) const;

 private:
  void append(KeptStore& store, std::size_t count);
  void deliver(KeptStore& store, const std::string& sink, std::size_t count);

  loadgen::ScratchDirectory files_;
  std::map<Position, Message> messages_;
  std::map<std::string, std::uint64_t> last_sequences_;
};

}  // namespace outbox::store
