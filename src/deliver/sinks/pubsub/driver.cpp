#include <deque>
#include <set>

#include <fmt/core.h>

#include "deliver/bearer_client.hpp"
#include "deliver/document.hpp"
#include "deliver/sinks/pubsub/encoder.hpp"
#include "deliver/sinks/pubsub/google_tokens.hpp"
#include "deliver/sinks/pubsub/options.hpp"
#include "deliver/sinks/topic_setting.hpp"
#include "http/percent.hpp"

namespace outbox::deliver {
namespace pubsub {
namespace {

Outcome outcome_of(unsigned status, const Document& error) {
  switch (status) {
    case 400: {
      // A bad project is an invalid argument too, but no message is to blame for it.
      const auto mentions = [&](std::string_view text) { return error.raw().find(text) != std::string_view::npos; };
      const bool blames_settings = mentions("Invalid resource name") || mentions("USER_PROJECT_DENIED");
      return error["status"].text() == "INVALID_ARGUMENT" && !blames_settings ? Outcome::rejected
                                                                              : Outcome::unavailable;
    }
    case 413:
      return Outcome::rejected;
    case 408:
    case 409:
    case 499:
    case 500:
      return Outcome::failed;
    default:
      return Outcome::unavailable;
  }
}

// For any reply but the one that was hoped for.
Verdict verdict_of(const http::Reply& reply, bool has_many_topics) {
  if (reply.failure != http::Reply::Failure::none) return verdict_of_failure(reply);
  const Document error = Document(reply.body)["error"];
  const auto status = error["status"].text(), message = error["message"].text();
  const Outcome outcome = outcome_of(reply.status, error);
  // A topic may be missing, closed to us or misconfigured while others work.
  const bool concerns_topic = has_many_topics && (reply.status == 400 || reply.status == 403 || reply.status == 404);
  return {.outcome = outcome,
          .error =
              fmt::format("HTTP {}{}", reply.status, reply.status / 100 == 2 ? ", but not an answer of Pub/Sub's" : ""),
          .reply = printable(status.empty() ? reply.body : status + ": " + message, 1 * KiB),
          .retry_after = reply.retry_after,
          .sink_wide = outcome == Outcome::unavailable && !concerns_topic};
}

bool is_acknowledgement(const http::Reply& reply) {
  return reply.status == 200 && !Document(reply.body)["messageIds"]["0"].raw().empty();
}

// Bounds the requests in flight, first come first served.
class Slots {
 public:
  Slots(Executor shard, std::size_t count) : shard_(std::move(shard)), free_(count) {}

  Task<> take() {
    if (free_ > 0) {
      --free_;
      co_return;
    }
    Signal turn;
    waiting_.push_back(&turn);
    co_await turn.wait();
  }

  void give_back() {
    if (waiting_.empty()) {
      ++free_;
      return;
    }
    asio::post(shard_, [turn = waiting_.front()] { turn->notify(); });
    waiting_.pop_front();
  }

 private:
  Executor shard_;
  std::size_t free_;
  std::deque<Signal*> waiting_;
};

class PubsubDriver final : public Driver {
 public:
  PubsubDriver(Executor shard, PubsubOptions options, std::size_t concurrency)
      : shard_(shard),
        options_(std::move(options)),
        has_many_topics_(!names_one_topic(options_.topic)),
        concurrency_(concurrency),
        encoder_(options_.topic),
        client_(shard, options_.client, token_source(options_.credentials, options_.client)),
        slots_(shard, concurrency) {}

  Batching batching() const override { return Batching::together; }
  std::optional<std::string> objection(const Parcel& parcel) const override { return encoder_.objection(parcel); }
  void abort() override { client_.abort(); }

  Task<Results> send(std::span<const Parcel> parcels) override {
    Sending sending{parcels, encoder_.plan(parcels), setbacks_};
    TaskGroup helpers(shard_);
    for (std::size_t i = 1; i < std::min(sending.lanes.size(), concurrency_); ++i) helpers.spawn(work_on(sending));
    co_await work_on(sending);
    co_await helpers.join();
    co_return std::move(sending.results);
  }

  Task<Verdict> probe() override {
    if (has_many_topics_) co_return co_await client_.probe(options_.endpoint);
    // An emulator has no permissions to ask about, and a mere publisher may not look at a real topic.
    const bool is_anonymous = std::holds_alternative<std::monostate>(options_.credentials.account);
    std::optional<std::string_view> question;
    if (!is_anonymous) question = R"({"permissions":["pubsub.topics.publish"]})";
    const std::string_view method = is_anonymous ? "" : ":testIamPermissions";
    const http::Reply reply = co_await call_topic(options_.topic, method, question);
    Verdict verdict;
    if (reply.status != 200 || !json::is_object(Document(reply.body).raw())) {
      verdict = verdict_of(reply, false);
    } else if (!is_anonymous && Document(reply.body)["permissions"]["0"].raw().empty()) {
      verdict.outcome = Outcome::unavailable;
      verdict.error = "these credentials lack pubsub.topics.publish on the topic, or it does not exist";
    }
    co_return verdict;
  }

 private:
  // One batch on its way. What is not attempted gets no result, and so is handed back.
  struct Sending {
    std::span<const Parcel> parcels;
    std::vector<Lane> lanes;
    std::size_t setbacks_seen;
    std::size_t next_lane = 0;
    bool has_failed = false;
    std::set<std::string_view> unavailable_topics;
    Results results;
  };

  bool is_given_up(const Sending& sending) const { return sending.has_failed || sending.setbacks_seen != setbacks_; }

  Task<> work_on(Sending& sending) {
    while (sending.next_lane < sending.lanes.size() && !is_given_up(sending)) {
      Lane& lane = sending.lanes[sending.next_lane++];
      co_await slots_.take();
      for (Request& request : lane.requests) {
        if (is_given_up(sending) || sending.unavailable_topics.contains(lane.topic)) break;
        const std::string body = encoder_.encode(sending.parcels, request);
        const http::Reply reply = co_await call_topic(lane.topic, ":publish", body);
        if (!conclude(sending, lane, request, reply)) break;
      }
      slots_.give_back();
    }
  }

  // Returns whether the request was delivered.
  bool conclude(Sending& sending, const Lane& lane, Request& request, const http::Reply& reply) {
    Result& result = sending.results.emplace_back();
    result.parcels = std::move(request.places);
    if (is_acknowledgement(reply)) return true;
    const Verdict& verdict = result.verdict = verdict_of(reply, has_many_topics_);
    if (verdict.sink_wide || verdict.timed_out) ++setbacks_;
    if (verdict.outcome == Outcome::failed) sending.has_failed = true;
    if (verdict.outcome == Outcome::unavailable) sending.unavailable_topics.insert(lane.topic);
    return false;
  }

  Task<http::Reply> call_topic(std::string_view topic, std::string_view method, std::optional<std::string_view> body) {
    const auto url = fmt::format("{}/v1/projects/{}/topics/{}{}", options_.endpoint, options_.project,
                                 http::percent_encode(topic), method);
    http::Call call{url, {}, body};
    if (body) call.headers.emplace_back("Content-Type: application/json");
    const std::string& quota_project = options_.credentials.quota_project;
    if (!quota_project.empty()) call.headers.push_back("X-Goog-User-Project: " + quota_project);
    co_return co_await client_.send(call);
  }

  Executor shard_;
  PubsubOptions options_;
  bool has_many_topics_;
  std::size_t concurrency_;
  mutable Encoder encoder_;  // it remembers the last envelope
  BearerClient client_;
  Slots slots_;
  std::size_t setbacks_ = 0;  // after one, no batch that is under way starts another request
};

}  // namespace
}  // namespace pubsub

std::unique_ptr<Driver> PubsubOptions::make_driver(asio::io_context& shard, const SinkPolicy& policy) const {
  PubsubOptions options = *this;
  options.client.timeout = policy.timeout;
  options.client.reply_size_max = 128 * KiB;  // a thousand message ids
  return std::make_unique<pubsub::PubsubDriver>(shard.get_executor(), std::move(options), policy.concurrency);
}

}  // namespace outbox::deliver
