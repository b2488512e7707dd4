#include "loadgen/producer.hpp"

#include <algorithm>
#include <stdexcept>

#include "loadgen/bodies.hpp"
#include "loadgen/connection.hpp"
#include "loadgen/text.hpp"

namespace loadgen {
namespace {

constexpr std::chrono::milliseconds reconnect_delay{10};

}  // namespace

class Producer::Client final : public Connection {
 public:
  Client(EventLoop& loop, Producer& producer) : Connection(loop), producer_(producer) {}

  void send(const Request& request) {
    request_ = request;
    producer_.protocol_.append_request(request.batch, output());
    flush();
  }

 private:
  void on_connected() override { producer_.on_idle(*this); }

  std::size_t on_input(std::string_view input) override {
    if (!request_) throw std::runtime_error("the server spoke without being asked: " + excerpt(input));
    const auto reply = producer_.protocol_.parse_reply(request_->batch, input);
    if (!reply) return 0;
    settle(*reply);
    // After a refusal that came early, the unsent rest of the request would be read as the next one.
    if (reply->closes || !output().empty()) {
      close();
    } else {
      producer_.on_idle(*this);
    }
    return reply->size;
  }

  void on_closed() override {
    if (request_) settle({.outcome = Outcome::in_doubt});
    producer_.on_lost(*this);
  }

  void settle(const Reply& reply) {
    producer_.settle(*request_, reply);
    request_.reset();
  }

  Producer& producer_;
  std::optional<Request> request_;
};

Producer::Producer(EventLoop& loop, const Url& url, Protocol& protocol, Ledger& ledger, const LoadOptions& options)
    : url_(url),
      address_(url),
      protocol_(protocol),
      ledger_(ledger),
      options_(options),
      next_request_(loop, [this] { send_due_requests(); }),
      reconnect_(loop, [this] { connect_closed_clients(); }),
      end_of_load_(loop, [this] { stop(); }) {
  while (clients_.size() < options.connections) clients_.push_back(std::make_unique<Client>(loop, *this));
  connect_closed_clients();
}

Producer::~Producer() = default;

void Producer::connect_closed_clients() {
  if (finished()) return;
  for (const auto& client : clients_) {
    if (!client->is_open()) client->connect(address_);
  }
}

void Producer::on_idle(Client& client) {
  idle_clients_.push_back(&client);
  if (!started_) {
    if (idle_clients_.size() < clients_.size()) return;
    started_ = Clock::now();
    if (options_.duration) end_of_load_.arm(*started_ + *options_.duration);
  }
  send_due_requests();
}

void Producer::on_lost(Client& client) {
  if (!started_) throw std::runtime_error("cannot connect to " + url_.authority());
  std::erase(idle_clients_, &client);
  if (!reconnect_.armed()) reconnect_.arm(Clock::now() + reconnect_delay);
}

std::uint64_t Producer::events_wanted() const {
  if (stopped_) return 0;
  if (!options_.messages) return options_.batch;
  return std::min(options_.batch, *options_.messages - acknowledged_ - events_in_flight_);
}

void Producer::send_due_requests() {
  while (!idle_clients_.empty() && events_wanted() > 0) {
    const Time now = Clock::now();
    const Time due = options_.rate ? *started_ + from_seconds(static_cast<double>(events_sent_) / *options_.rate) : now;
    if (due > now) {
      next_request_.arm(due);
      return;
    }
    const Batch batch = ledger_.issue(events_wanted(), due);
    events_sent_ += batch.count;
    events_in_flight_ += batch.count;
    idle_clients_.back()->send({batch, due});
    idle_clients_.pop_back();
  }
}

void Producer::settle(const Request& request, const Reply& reply) {
  events_in_flight_ -= request.batch.count;
  if (reply.outcome == Outcome::acknowledged) {
    last_acknowledgement_ = Clock::now();
    latency_.record(last_acknowledgement_ - request.scheduled);
    acknowledged_ += request.batch.count;
    ledger_.acknowledge(request.batch);
    if (options_.record_ids) record_ids(request.batch, reply.body);
    return;
  }
  if (!reply.body.empty()) last_refusal_ = reply.body;
  if (reply.outcome == Outcome::refused) {
    ledger_.refuse(request.batch);
  } else {
    ledger_.doubt(request.batch);
  }
}

void Producer::record_ids(Batch batch, std::string_view reply_body) {
  find_message_ids(reply_body, ids_);
  if (ids_.size() != batch.count) {
    throw std::runtime_error("a 202 does not give one id for each event: " + excerpt(reply_body));
  }
  for (std::uint64_t index = 0; index < batch.count; ++index) ledger_.observe_id(batch.first + index, ids_[index]);
}

}  // namespace loadgen
