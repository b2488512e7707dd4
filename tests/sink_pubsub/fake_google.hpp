#pragma once

#include "sink_http/issuer.hpp"

struct evp_pkey_st;

namespace outbox::test {

struct Published {
  std::string topic, data, ordering_key;
  std::map<std::string, std::string> attributes;
};

// Pub/Sub and every issuer of its tokens, on loopback. It holds to the documented limits and protocols, and a request
// that breaks one fails the test.
class FakeGoogle {
 public:
  // A sink that publishes here. Without a `credentials` key it looks for the default ones.
  std::string sink(std::string_view more = "", std::string_view topic = "events") const;
  // Every run of the agent needs these variables, so that none can turn to a real metadata server or to Google.
  Texts environment(Texts more = {}) const;
  Launch launch(Texts more = {}) const { return {.environment = environment(std::move(more))}; }

  // Each writes a file of credentials and returns its path.
  std::string service_account();
  std::string authorized_user(std::string_view name = "user.json") const;
  std::string external_account(std::string_view source, bool impersonates) const;
  // A `credential_source` like that of an Azure virtual machine.
  std::string azure_source() const;

  Reply answer_api(const Received& request);
  Reply answer_auth(const Received& request);
  std::vector<Published> published() const;
  // The paths that `auth` has been asked for.
  Texts auth_paths() const;

  static Reply error(int code, std::string_view status, std::string_view message = "Scripted.");
  static std::string host_of(const Receiver& server) { return server.url("").substr(std::size("http://") - 1); }

  Scratch files;
  Issuer issuer;
  std::atomic<bool> wants_token = true;
  std::atomic<std::size_t> data_size_max = SIZE_MAX;  // stands in for a fault that only the service can see

 private:
  bool is_signed_by_account(const std::string& assertion) const;
  Reply publish(const std::string& topic, const Received& request);

  std::shared_ptr<evp_pkey_st> key_;
  mutable std::mutex mutex_;
  std::vector<Published> published_;

 public:
  // Last, as their threads use all of the above.
  Receiver auth{[this](const Received& request) { return answer_auth(request); }};
  Receiver api{[this](const Received& request) { return answer_api(request); }};
};

}  // namespace outbox::test
