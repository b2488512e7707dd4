#include <map>

#include "core/log.hpp"
#include "core/text.hpp"
#include "deliver/sinks/broker.hpp"
#include "deliver/sinks/kafka/producer.hpp"
#include "deliver/sinks/topic_setting.hpp"

namespace outbox::deliver {
namespace {

using Event = KafkaHandle<rd_kafka_event_t, rd_kafka_event_destroy>;
using Queue = KafkaHandle<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Topic = KafkaHandle<rd_kafka_topic_t, rd_kafka_topic_destroy>;

// The library keeps asking after every topic that it has heard of.
constexpr std::size_t topics_max = 4096;
constexpr std::size_t records_per_turn = 500;

Verdict unavailable(std::string error, std::string reply) {
  return {.outcome = Outcome::unavailable, .error = std::move(error), .reply = std::move(reply), .sink_wide = true};
}

// Errors that pass by themselves never get here, for the library retries them.
Verdict verdict_of(rd_kafka_resp_err_t code, std::string_view topic, bool is_only_topic) {
  Verdict verdict{.outcome = Outcome::failed,
                  .error = fmt::format("Kafka topic {}: {}", topic, rd_kafka_err2str(code))};
  switch (code) {
    case RD_KAFKA_RESP_ERR__PURGE_QUEUE:
    case RD_KAFKA_RESP_ERR__PURGE_INFLIGHT:
      return {Outcome::released};
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
      verdict.outcome = Outcome::rejected;
      break;
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:  // it is this machine's clock, not the message's
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT:
      verdict.outcome = Outcome::unavailable;
      verdict.sink_wide = is_only_topic;
      break;
    default:
      break;
  }
  return verdict;
}

rd_kafka_headers_t* headers_of(const Parcel& parcel) {
  rd_kafka_headers_t* headers = rd_kafka_headers_new(3 + parcel.envelope.attributes.size());
  const auto add = [headers](std::string_view name, std::string_view value) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the sizes go with them.
    rd_kafka_header_add(headers, name.data(), std::ssize(name), value.data(), std::ssize(value));
  };
  for_each_label(parcel, "ce_", add);
  if (!parcel.envelope.content_type.empty()) add("content-type", parcel.envelope.content_type);
  return headers;
}

// One producer, from its start until its first serious trouble.
struct Session {
  Producer producer;
  Queue events;
  std::map<std::string, Topic, std::less<>> topics;  // by the messages' topic
  std::string last_error;
  std::optional<Traffic::Time> all_down_since;
};

class KafkaBroker final : public Broker {
 public:
  KafkaBroker(KafkaOptions options, const SinkPolicy& policy, std::shared_ptr<const Bell> bell)
      : options_(std::move(options)),
        sink_name_(policy.name),
        timeout_(policy.timeout),
        has_one_topic_(names_one_topic(options_.topic)),
        bell_(std::move(bell)) {}

  ~KafkaBroker() override {
    const auto deadline = std::chrono::steady_clock::now() + 2s;
    for (const auto& closing : closings_) closing.wait_until(deadline);
  }

  pollfd advance(Traffic& traffic, short /*events*/) override {
    if (session_) take_events(traffic);
    if (session_) supervise(traffic);
    if (!session_ && (traffic.next() || traffic.has_probe())) connect(traffic);
    if (session_ && traffic.has_probe() && has_reached_cluster()) traffic.answer_probes(look_for_topic());
    if (session_) produce_all(traffic);
    return {-1, 0, 0};
  }

  Verdict explain_stall() const override {
    const std::string reply = session_ ? session_->last_error : "";
    if (!session_ || session_->all_down_since || !has_reached_cluster())
      return unavailable("no Kafka broker can be reached", reply);
    return {.outcome = Outcome::failed,
            .error = "Kafka acknowledged nothing for " + format_duration(timeout_),
            .reply = reply,
            .timed_out = true};
  }

  void disconnect() override {
    if (!session_) return;
    rd_kafka_queue_io_event_enable(session_->events.get(), -1, nullptr, 0);
    purge(RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    std::erase_if(closings_, [](const auto& closing) { return closing.wait_for(0s) == std::future_status::ready; });
    closings_.push_back(run_aside([session = session_.release()] { delete session; }));
  }

 private:
  rd_kafka_t* producer() const { return session_->producer.get(); }
  void purge(int what) const { rd_kafka_purge(producer(), what | RD_KAFKA_PURGE_F_NON_BLOCKING); }

  // Once every broker is down: time for the library to try their other addresses. With a cluster that it has reached,
  // it must also log in again and get an acknowledgement, perhaps over a slow link.
  Duration reconnection_time() const { return has_reached_cluster() ? std::max<Duration>(1s, timeout_ / 4) : 1s; }

  bool has_reached_cluster() const {
    char* cluster_id = rd_kafka_clusterid(producer(), 0);
    const bool is_known = cluster_id != nullptr;
    rd_kafka_mem_free(producer(), cluster_id);
    return is_known;
  }

  void connect(Traffic& traffic) {
    try {
      session_ = std::make_unique<Session>(Session{make_producer(options_)});
    } catch (const std::runtime_error& error) {
      return traffic.give_up(unavailable("the Kafka producer cannot start", error.what()));
    }
    session_->events.reset(rd_kafka_queue_get_main(producer()));
    rd_kafka_queue_io_event_enable(session_->events.get(), bell_->descriptor(), &Bell::stroke, sizeof Bell::stroke);
    bell_->ring();  // for events that came before that
    traffic.note_new_connection();
  }

  void take_events(Traffic& traffic) {
    while (const Event event{rd_kafka_queue_poll(session_->events.get(), 0)}) {
      const char *facility = nullptr, *line = nullptr;
      if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_DR) {
        take_reports(event.get(), traffic);
      } else if (int level = 0; rd_kafka_event_log(event.get(), &facility, &line, &level) == 0) {
        log::at(log::Level::debug, "sink {}: librdkafka: {}", sink_name_, without_secrets(line, options_));
      } else if (rd_kafka_event_error(event.get()) == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        if (!session_->all_down_since) session_->all_down_since = std::chrono::steady_clock::now();
      } else if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_ERROR) {
        session_->last_error = without_secrets(rd_kafka_event_error_string(event.get()), options_);
      }
    }
  }

  // An event covers one record batch, which a broker takes or refuses whole.
  void take_reports(rd_kafka_event_t* event, Traffic& traffic) {
    const bool as_one = rd_kafka_event_message_count(event) > 1;
    const Verdict delivered;
    while (const rd_kafka_message_t* report = rd_kafka_event_message_next(event)) {
      auto& item = *static_cast<Traffic::Item*>(report->_private);
      if (report->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        traffic.answer(item, verdict_of(report->err, rd_kafka_topic_name(report->rkt), has_one_topic_), as_one);
        continue;
      }
      traffic.answer(item, delivered);
      session_->all_down_since.reset();
      session_->last_error.clear();
    }
  }

  void supervise(Traffic& traffic) {
    std::array<char, 512> reason;
    const auto fatal = rd_kafka_fatal_error(producer(), reason.data(), reason.size());
    const auto& down_since = session_->all_down_since;
    std::optional<Verdict> end;
    if (fatal == RD_KAFKA_RESP_ERR__GAPLESS_GUARANTEE) {
      // A broker has refused a batch. Its report and those of the requests in flight are worth waiting for.
      purge(RD_KAFKA_PURGE_F_QUEUE);
      if (traffic.in_flight() == 0) disconnect();
    } else if (fatal != RD_KAFKA_RESP_ERR_NO_ERROR) {
      end = unavailable("the Kafka producer met a fatal error", without_secrets(reason.data(), options_));
    } else if (down_since && std::chrono::steady_clock::now() - *down_since > reconnection_time()) {
      end = explain_stall();
    } else if (session_->topics.size() > topics_max && traffic.in_flight() == 0) {
      disconnect();
    }
    if (!end) return;
    disconnect();
    traffic.give_up(*end);
  }

  // Null if the name is not one that Kafka allows.
  rd_kafka_topic_t* topic_for(const Parcel& parcel) {
    const std::string_view key = has_one_topic_ ? std::string_view() : parcel.envelope.topic;
    if (const auto known = session_->topics.find(key); known != session_->topics.end()) return known->second.get();
    const auto name = options_.topic_for(key);
    Topic topic(name ? rd_kafka_topic_new(producer(), name->c_str(), nullptr) : nullptr);
    return session_->topics.emplace(key, std::move(topic)).first->second.get();
  }

  void produce_all(Traffic& traffic) {
    for (std::size_t produced = 0; Traffic::Item* item = traffic.next(); ++produced) {
      // Finished batches go back in between, so that their next claims overlap this work.
      if (produced == records_per_turn) return bell_->ring();
      rd_kafka_topic_t* topic = topic_for(item->parcel());
      if (!topic) {
        traffic.refuse(*item, "its topic makes a name that Kafka does not allow");
        continue;
      }
      const auto code = produce(topic, *item);
      if (code == RD_KAFKA_RESP_ERR__FATAL || (code == RD_KAFKA_RESP_ERR__QUEUE_FULL && traffic.in_flight() > 0))
        return;
      if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) {
        traffic.refuse(*item, "with its key and headers, it is larger than the Kafka property message.max.bytes");
      } else if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
        traffic.refuse(*item, "it is larger than the Kafka property queue.buffering.max.kbytes");
      } else {
        traffic.mark_sent(*item);
        if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
          traffic.answer(*item, verdict_of(code, rd_kafka_topic_name(topic), has_one_topic_));
      }
    }
  }

  rd_kafka_resp_err_t produce(rd_kafka_topic_t* topic, Traffic::Item& item) const {
    const Parcel& parcel = item.parcel();
    rd_kafka_headers_t* headers = headers_of(parcel);
    const char* key = parcel.ordering_key.empty() ? nullptr : parcel.ordering_key.data();
    // Copied, because a producer that is given up outlives the batch.
    const auto code = rd_kafka_producev(
        producer(), RD_KAFKA_VTYPE_RKT, topic, RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_VALUE,
        parcel.payload.data(), parcel.payload.size(), RD_KAFKA_VTYPE_KEY, key, parcel.ordering_key.size(),
        RD_KAFKA_VTYPE_HEADERS, headers, RD_KAFKA_VTYPE_OPAQUE, &item, RD_KAFKA_VTYPE_END);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) rd_kafka_headers_destroy(headers);
    return code;
  }

  // Asks for all topics, since asking for one may create it. It may block, for a probe is the only traffic.
  Verdict look_for_topic() const {
    if (!has_one_topic_) return {};
    const rd_kafka_metadata_t* answer = nullptr;
    const auto timeout_ms = static_cast<int>(std::min<Duration>(timeout_, 1h) / 1ms);
    if (const auto code = rd_kafka_metadata(producer(), 1, nullptr, &answer, timeout_ms))
      return unavailable("Kafka did not list its topics", rd_kafka_err2str(code));
    const KafkaHandle<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
    for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt)) {
      if (topic.topic == options_.topic) return topic.err ? verdict_of(topic.err, topic.topic, true) : Verdict{};
    }
    return unavailable(fmt::format("Kafka answers, but shows no topic {}", options_.topic), "");
  }

  const KafkaOptions options_;
  std::string sink_name_;
  Duration timeout_;
  bool has_one_topic_;
  std::shared_ptr<const Bell> bell_;
  std::unique_ptr<Session> session_;
  std::vector<std::future<void>> closings_;
};

}  // namespace

std::optional<std::string> KafkaOptions::topic_for(std::string_view message_topic) const {
  auto name = fill_in_topic(topic, message_topic);
  const auto is_allowed = [](const char& c) { return is_name({&c, 1}); };
  if (name.empty() || name.size() > 249 || name == "." || name == ".." || !std::ranges::all_of(name, is_allowed))
    return std::nullopt;
  return name;
}

std::unique_ptr<Driver> KafkaOptions::make_driver(asio::io_context& shard, const SinkPolicy& policy) const {
  const auto bell = std::make_shared<const Bell>();
  // Sequence numbers keep a partition in order, so a key may have any number of messages in flight.
  return make_broker_driver(shard, policy.timeout, SIZE_MAX, bell, std::make_unique<KafkaBroker>(*this, policy, bell));
}

}  // namespace outbox::deliver
