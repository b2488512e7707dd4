#pragma once

#include <deque>

#include "store/requests.hpp"
#include "store/tables.hpp"

namespace outbox::store {

// Chooses the messages of one claim: by priority, then oldest first, and never out of a key's order. It only reads,
// and no more than a fixed number of segments, whatever the backlog.
class Selection {
 public:
  // A row that was looked at, and what should become of its messages.
  struct Source {
    Work row;
    std::shared_ptr<const Segment> segment;
    Mask taken;
    Mask expired;
    Mask parked;   // to move into their keys' chains
    Mask skipped;  // their keys are held, so they stay where they are
  };
  struct Pick {
    std::uint32_t source;
    std::uint32_t index;
  };

  // It leaves the first `to_pass_over` messages that it could take.
  Selection(Tables& tables, Sink& sink, const Claim& limits, const ReadyFilter& filter, std::size_t to_pass_over = 0);

  std::vector<Source> sources;
  std::vector<Pick> picks;  // in sending order
  std::size_t bytes = 0;    // with keys and attributes
  std::size_t passed_over = 0;
  bool is_full = false;       // the next message did not fit
  bool is_cut_short = false;  // there are ready rows that were not looked at

 private:
  // What to do with a key's messages from here on.
  // `defer` is for a key with a chain while room is scarce: only what must precede the chain is then parked.
  enum class Plan : std::uint8_t { take, take_from_chain, skip, park, defer };
  struct KeyPlan {
    Plan plan = Plan::take;
    bool any_taken = false;
    bool any_skipped = false;
    Position chain_start = 0;  // if deferred
  };

  void scan_ready_rows();
  void scan_interleaved(WorkRows& rows, std::optional<Work>& next);
  void follow_chains();
  void park_obstructions();

  bool may_read(const Work& row);
  std::uint32_t add_source(Work row);
  void consider(std::uint32_t source, std::size_t index);
  KeyPlan& plan_for(const Facts& message, const Work& row);
  bool fits(const Progress& progress, std::size_t size);

  Tables& tables_;
  Sink& sink_;
  Claim limits_;
  ReadyFilter filter_;
  std::size_t to_pass_over_;
  bool may_park_ = !tables_.space.is_scarce();  // parking adds rows
  std::uint32_t batch_limit_ = 0;
  boost::unordered_flat_map<Key, KeyPlan> keys_;
  std::size_t skipped_keys_ = 0;
  std::size_t segments_read_ = 0;
  std::size_t bytes_read_ = 0;
};

// A lease older than this is in the way rather than about to end.
inline constexpr Duration lease_stall_time = 1s;

}  // namespace outbox::store
