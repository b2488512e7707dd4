#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/clock.hpp"
#include "core/json/view.hpp"

namespace outbox::app {

// How a command finds the running agent.
struct Target {
  std::string config_file;
  std::string data_dir;
  std::string url;
  std::string token;
  std::string ca_file, cert_file, key_file;
};

// A part of a reply. Absent members and null read as empty, or as zero.
class Value {
 public:
  explicit Value(std::string_view valid_json = "null") : json_(valid_json) {}

  Value operator[](std::string_view name) const { return Value(json::child(json_, name).value_or("null")); }
  explicit operator bool() const { return json_ != "null"; }
  bool is_true() const { return json_ == "true"; }
  std::string_view json() const { return json_; }
  // Safe to print.
  std::string text(std::size_t size_max = 2000) const;
  double number() const;
  std::vector<std::pair<std::string, Value>> children() const;

 private:
  std::string_view json_;
};

struct Answer {
  bool is_success() const { return status / 100 == 2; }
  Value value() const { return Value(body); }

  unsigned status = 0;  // 0 if no reply came
  std::string body;     // always valid JSON, with "error" unless it is a success
};

// A blocking client of one of the agent's listeners.
class Remote {
 public:
  enum class Listener { ingest, admin, admin_without_token };

  // `patience` is how long the agent may stay silent.
  Remote(const Target& target, Listener listener, Duration patience = 2min);
  ~Remote();

  Answer call(const std::string& path, std::optional<std::string_view> body, std::vector<std::string> headers = {});
  // These return the reply's JSON, or throw the agent's refusal.
  std::string get(const std::string& path);
  std::string post(const std::string& path, std::string_view body = "");
  // Throws what went wrong, and what to do about it.
  [[noreturn]] void fail(const Answer& answer);

  std::string origin() const;
  const std::string& token() const { return token_; }

 private:
  struct Connection;

  std::string body_or_fail(Answer answer);
  std::string advice_on(const Answer& answer);

  std::function<std::string()> find_url_;  // unset if the URL was given
  std::string url_;
  std::string token_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace outbox::app
