#pragma once

#include "e2e_delivery/common.hpp"
#include "ingest/fixture.hpp"
#include "loadgen/tls.hpp"

struct ssl_ctx_st;

namespace outbox::test {

inline const std::string reading = R"({"kpa":708.8})";

inline Headers bearer(const std::string& token) { return {{"Authorization", "Bearer " + token}}; }

inline std::string post_of(std::string_view body, const Headers& headers = {}) {
  return format_request("POST", "/ingest", body, headers);
}

// Writes the agent's file anew, and has it read.
inline Response reload(const TestAgent& agent, std::string_view toml) {
  agent.scratch.write("outboxd.toml", toml);
  return agent.admin_post("/v1/reload");
}

inline Finished check(std::string_view toml, Texts flags = {}, Texts variables = {}) {
  const Scratch scratch;
  flags.insert(flags.begin(), {"check", "--config", scratch.write("outboxd.toml", toml)});
  return run_outboxd({.arguments = std::move(flags), .environment = std::move(variables)});
}

// A self-signed certificate, which is thus its own authority, and its key.
struct Identity {
  Identity() { renew(); }
  void renew() const { loadgen::write_self_signed(cert, key); }
  // The value of a listener's `tls`.
  std::string toml(const Identity* client = nullptr) const;

  Scratch files;
  const std::string cert = files / "cert.pem", key = files / "key.pem";
};

// A connection that goes on only if the server has the certificate that `server` has at this moment.
class TlsWire {
 public:
  TlsWire(const http::Address& address, const Identity& server, const Identity* client = nullptr);

  Wire* operator->() { return &*wire_; }
  bool is_connected() const { return is_connected_; }
  // TLS's own end, with the socket left open.
  void say_goodbye();

 private:
  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
  loadgen::TlsLink link_{nullptr, nullptr};
  std::optional<Wire> wire_;
  bool is_connected_ = false;
};

}  // namespace outbox::test
