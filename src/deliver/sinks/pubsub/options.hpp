#pragma once

#include "deliver/options.hpp"
#include "deliver/sinks/pubsub/credentials.hpp"
#include "http/client/options.hpp"

namespace outbox::deliver {

struct PubsubOptions final : Destination {
  std::string describe() const override {
    return "publish to projects/" + project + "/topics/" + topic + " at " + http::origin_of(endpoint) + ", with " +
           credentials.description;
  }
  std::unique_ptr<Driver> make_driver(boost::asio::io_context& shard, const SinkPolicy& policy) const override;

  std::string project;
  std::string topic;                                       // may hold "{topic}"
  std::string endpoint = "https://pubsub.googleapis.com";  // without a slash at the end
  pubsub::Credentials credentials;
  http::ClientOptions client;
};

namespace pubsub {
inline constexpr std::string_view topic_rule =
    "has 3 to 255 letters, digits and '-_.~+%', and starts with a letter but not with 'goog'";
// Whether the setting gives a name that Pub/Sub allows, for messages on `message_topic`.
bool makes_valid_topic(const std::string& setting, std::string_view message_topic);
}  // namespace pubsub

}  // namespace outbox::deliver
