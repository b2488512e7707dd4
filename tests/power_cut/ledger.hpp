#pragma once

#include <array>
#include <map>
#include <stdexcept>

#include "store/requests.hpp"
#include "store/views.hpp"

namespace outbox::test {

struct BrokenPromise : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void require(bool holds, std::string_view otherwise) {
  if (!holds) throw BrokenPromise(std::string(otherwise));
}

// What producers and receivers know, kept outside the store. Whatever contradicts it throws BrokenPromise.
//
// A change is in doubt from when it is offered until its commit returns. If that never happens, either outcome is
// right, and what the store shows next decides.
class Ledger {
 public:
  static constexpr std::array<std::string_view, 2> sinks{"push", "pull"};

  enum class Keying { none, whole_request, each_message };
  enum class Fate { absent, in_doubt, stored };
  enum class Debt { none, owed, maybe_delivered, maybe_deleted, delivered, deleted };

  struct Request {
    Envelope envelope;
    bool is_for_pull = true;  // all are for the other sink
    Keying keying = Keying::none;
    Duration made_at{};
    Fate fate = Fate::absent;
    std::size_t first = 0, end = 0;  // of its messages
  };

  // `add_message` then adds to it.
  std::size_t add_request(Request request);
  void add_message(std::string_view filling, std::string ordering_key);
  std::vector<Request>& requests() { return requests_; }

  store::Append offer(std::size_t request);
  // `before` is the request's fate before the offer.
  void acknowledge(std::size_t request, Fate before, const store::Receipt& receipt);

  void note_claimed(std::size_t sink, const Batch& batch);
  void set_debt(std::size_t sink, const std::vector<MessageId>& ids, Debt debt);

  // `held` is the whole backlog and all the dead letters of each sink.
  void audit(const std::array<std::vector<store::MessageView>, sinks.size()>& held, const store::Status& status);
  std::size_t count(std::size_t sink, Debt debt) const;
  std::size_t acknowledged() const { return acknowledged_; }

 private:
  struct Message {
    std::size_t request;
    std::string payload;  // starts with its number
    std::string ordering_key;
    std::array<Debt, sinks.size()> debts;
    std::optional<MessageId> id;
  };

  bool is_stored(const Message& message) const { return requests_[message.request].fate == Fate::stored; }
  void learn_id(std::size_t number, const MessageId& id);
  // Checks a message that the store shows for a sink, and returns its number.
  std::size_t recognise(std::size_t sink, const MessageId& id, const Messages& shown, std::size_t i);
  void audit_counters(std::size_t sink, const std::vector<store::MessageView>& held, const store::Status& status) const;

  std::vector<Request> requests_;
  std::vector<Message> messages_;
  std::map<Position, std::size_t> by_position_;
  std::size_t acknowledged_ = 0;
};

}  // namespace outbox::test
