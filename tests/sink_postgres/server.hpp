#pragma once

#include <memory>
#include <optional>

#include "loadgen/process.hpp"
#include "support/scratch.hpp"

struct pg_conn;

namespace outbox::test {

// A real PostgreSQL server on loopback, with an empty database. Over TCP it wants a password.
class PostgresServer {
 public:
  static constexpr std::string_view password = "s3cret-word";

  PostgresServer();
  ~PostgresServer() { crash(); }

  // Ends it without writing out what it holds in memory.
  void crash();
  void start();
  // Gives it a certificate for 127.0.0.1, and returns that file.
  std::string enable_tls();

  std::string url(std::uint16_t through_port = 0, std::string_view user = "postgres") const;
  // The rows of the last statement, with '|' between fields. Throws if it fails.
  std::vector<std::string> query(const std::string& sql);

  Scratch scratch;
  std::uint16_t port = 0;

 private:
  bool try_to_start();

  std::optional<loadgen::Process> process_;
  std::shared_ptr<pg_conn> session_;
};

}  // namespace outbox::test
