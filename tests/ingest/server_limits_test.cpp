#include <boost/asio/use_future.hpp>

#include "http/server/listener.hpp"
#include "http/server/tls.hpp"
#include "ingest/fixture.hpp"
#include "loadgen/tls.hpp"
#include "runtime/shard.hpp"

namespace outbox::test {
namespace {

// The server alone, since the agent's own limits are too large to reach in a test.
class SmallServer final : http::Service {
 public:
  explicit SmallServer(Duration without_progress = 1h, bool has_tls = false)
      : limits_{Budget(3), Budget(100 * KiB), without_progress} {
    if (has_tls) {
      const http::TlsContext::Files files{scratch_ / "cert.pem", scratch_ / "key.pem"};
      loadgen::write_self_signed(files.cert, files.key);
      server_.use_tls(std::make_shared<http::TlsContext>(files));
    }
    accepting_ = asio::co_spawn(shard_.executor(), listener_.accept_for({&server_}), asio::use_future);
  }
  ~SmallServer() override {
    try {
      asio::post(shard_.executor(), [this] { listener_.close(); });
      accepting_.wait();
      asio::co_spawn(shard_.executor(), server_.stop(Timer::clock_type::now()), asio::use_future).wait();
    } catch (...) {
      ADD_FAILURE() << "the server cannot be stopped";
    }
    shard_.stop();
  }

  Wire connect() const { return Wire(listener_.address()); }
  Response post(std::size_t size) const {
    return connect().round_trip(format_request("POST", "/", std::string(size, 'x')));
  }

 private:
  std::size_t admit(const http::Request& /*request*/) override { return 1 * MiB; }
  Task<> handle(http::Request& request, http::Response& /*response*/) override {
    if (request.path() != "/slow") co_return;
    Timer work(shard_.executor(), 2 * limits_.without_progress);
    co_await work.async_wait(use_task);
  }

  Scratch scratch_;
  http::Limits limits_;
  Shard shard_{0};
  http::Server server_{shard_.executor(), *this, limits_};
  http::Listener listener_{shard_.executor(), {}};
  std::future<void> accepting_;
};

TEST(ServerLimits, ConnectionsPastTheLimitAreRefusedUntilOneCloses) {
  const SmallServer server;
  std::vector<Wire> held;
  while (held.size() < 3)
    ASSERT_EQ(held.emplace_back(server.connect()).round_trip(format_request("GET", "/")).status, 200);
  const Response reply = server.post(1);
  EXPECT_TRUE(refused(reply, "503 overloaded", "connections"));
  EXPECT_EQ(reply.header("Retry-After"), "1");
  held.pop_back();
  EXPECT_TRUE(eventually([&] { return server.post(1).status == 200; }));
}

TEST(ServerLimits, LargeBodiesShareABudgetThatSmallOnesDoNotNeed) {
  const SmallServer server;
  const auto large = format_request("POST", "/", std::string(100 * KiB, 'x'));
  Wire small = server.connect();
  {
    Wire stalled = server.connect();
    stalled.send(std::string_view(large).substr(0, large.size() - 1));
    // Each of these is a turn of the one shard, in which it reads more of the stalled body.
    for (int turn = 0; turn < 50; ++turn) {
      ASSERT_EQ(small.round_trip(format_request("POST", "/", std::string(4 * KiB, 'x'))).status, 200);
    }
    EXPECT_TRUE(refused(server.post(50 * KiB), "503 overloaded", "large requests"));
  }
  EXPECT_TRUE(eventually([&] { return server.post(100 * KiB).status == 200; }));
}

TEST(ServerLimits, AConnectionWithoutProgressIsClosed) {
  const SmallServer server(20ms);
  EXPECT_TRUE(server.connect().ends());
  for (const auto* sent : {"POST / HT", "POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\na"}) {
    // On a busy machine a connection may be closed as idle before it has sent anything.
    const auto is_told_why = [&] {
      Wire wire = server.connect();
      return refused(wire.round_trip(sent), "408 invalid_request", "did not come") && wire.ends();
    };
    EXPECT_TRUE(eventually(is_told_why)) << sent;
  }
}

constexpr std::string_view start_of_handshake = "\x16\x03\x01";

TEST(ServerLimits, AHandshakeWithoutProgressIsClosed) {
  const SmallServer server(20ms, true);
  Wire wire = server.connect();
  wire.send(start_of_handshake);
  EXPECT_TRUE(wire.ends());
}

TEST(ServerLimits, HandshakesCountAsConnections) {
  const SmallServer server(1h, true);
  std::vector<Wire> held;
  while (held.size() < 3) held.emplace_back(server.connect()).send(start_of_handshake);
  EXPECT_TRUE(server.connect().ends());
  held.pop_back();
  // Plain HTTP gets its refusal only if there is room for it.
  EXPECT_TRUE(eventually([&] { return server.post(1).status == 400; }));
}

TEST(ServerLimits, WaitingForTheServerIsNotALackOfProgress) {
  const SmallServer server(100ms);
  // Tried again if this thread is so starved that the connection idles out first.
  EXPECT_TRUE(eventually([&] { return server.connect().round_trip(format_request("GET", "/slow")).status == 200; }));
}

}  // namespace
}  // namespace outbox::test
