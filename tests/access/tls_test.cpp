#include "access/common.hpp"
#include "app/data_dir.hpp"
#include "http/client/client.hpp"

namespace outbox::test {
namespace {

const std::string health = format_request("GET", "/health");

class Tls : public testing::Test {
 protected:
  const Identity server, client, stranger;
};

TEST_F(Tls, CarriesAllThatPlainHttpDoes) {
  const AgentProcess agent("ingest.tls = " + server.toml());
  TlsWire wire(agent.ingest_address, server);
  Texts sent;
  // Around the sizes of the read buffers and of a record.
  for (const std::size_t size : {1, 1900, 2048, 8192, 16'300, 16'384, 40'000, 3'000'000}) {
    ASSERT_EQ(wire->round_trip(post_of(sent.emplace_back(size, 'x'))).status, 202) << size;
  }
  wire->send(post_of(sent.emplace_back("first")) + post_of("second"));
  sent.emplace_back("second");
  EXPECT_EQ(wire->read_response().status, 202);
  EXPECT_EQ(wire->read_response().status, 202);
  EXPECT_EQ(wire->round_trip("POST /ingest HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n").status, 100);
  EXPECT_EQ(wire->round_trip(sent.emplace_back("late")).status, 202);
  EXPECT_TRUE(agent.take_payloads() == sent);

  // Its reply is larger than the sockets' buffers.
  const Response batch = wire->round_trip(post_of(json_lines(100'000), typed("application/x-ndjson")));
  EXPECT_EQ(batch.json()["accepted"].integer(), 100'000);
  wire.say_goodbye();
  EXPECT_TRUE(wire->ends());
}

TEST_F(Tls, PlainHttpIsToldWhatIsWrong) {
  const AgentProcess agent("ingest.tls = " + server.toml());
  EXPECT_TRUE(refused(agent.post("/ingest", reading), "400 invalid_request", "use https://"));
  EXPECT_THAT(agent.log(), HasSubstr("it speaks plain HTTP"));
  Wire junk(agent.ingest_address);
  junk.send("\x16 is not how a handshake goes on");
  EXPECT_EQ(junk.read_response().status, 0);
  EXPECT_EQ(agent.count("pending"), 0);
}

TEST_F(Tls, BothListenersCanDemandAClientCertificate) {
  const AgentProcess agent("ingest.tokens = ['t']\ningest.tls = " + server.toml(&client) +
                           "admin.tls = " + server.toml(&client));
  for (const auto& listener : {agent.ingest_address, agent.admin_address}) {
    EXPECT_EQ(TlsWire(listener, server)->round_trip(health).status, 0);
    EXPECT_EQ(TlsWire(listener, server, &stranger)->round_trip(health).status, 0);
    EXPECT_EQ(TlsWire(listener, server, &client)->round_trip(health).status, 200);
  }
  EXPECT_THAT(agent.log(), HasSubstr("peer did not return a certificate"));
  // It is no substitute for a token.
  EXPECT_EQ(TlsWire(agent.ingest_address, server, &client)->round_trip(post_of(reading)).status, 401);
  EXPECT_EQ(TlsWire(agent.admin_address, server, &client)->round_trip(format_request("GET", "/v1/status")).status, 401);
}

TEST_F(Tls, AnotherAgentRelaysWithACertificateAndAToken) {
  const AgentProcess hub("ingest.tokens = ['edge-token']\ningest.tls = " + server.toml(&client));
  const AgentProcess edge(http_sink(app::DataDir(hub.data_dir).read(app::DataDir::ingest_url_file) + "/ingest",
                                    fmt::format("format = 'cloudevents'\nheaders.Authorization = 'Bearer "
                                                "edge-token'\ntls = {{ ca = '{}', cert = '{}', key = '{}' }}",
                                                server.cert, client.cert, client.key)));
  edge.post_lines("/ingest", json_lines(2000));
  ASSERT_TRUE(reaches(edge, "delivered", 2000));
  EXPECT_EQ(hub.count("pending"), 2000);
}

TEST_F(Tls, ThePinInTheDataDirectoryFitsOnlyItsOwnListener) {
  const AgentProcess agent("admin.tls = " + server.toml() + "ingest.tls = " + stranger.toml());
  const app::DataDir files(agent.data_dir);
  const auto status_with = [&](const char* pin_file) {
    asio::io_context loop(1);
    http::Client pinned(loop.get_executor(), {.pinned_key = files.read(pin_file), .proxy = ""});
    const auto url = files.read(app::DataDir::admin_url_file) + "/health";
    const http::Call call{url};
    return run_here(loop, pinned.send(call)).status;
  };
  EXPECT_EQ(status_with(app::DataDir::admin_pin_file), 200);
  EXPECT_EQ(status_with(app::DataDir::ingest_pin_file), 0);
}

TEST_F(Tls, AWorkerThatLeavesItsClaimGetsNoLease) {
  const AgentProcess agent("admin.tls = " + server.toml());
  const auto claim = [&](std::string_view body) {
    return format_request("POST", "/v1/sinks/default/claim", body, bearer(agent.token));
  };
  TlsWire leaving(agent.admin_address, server);
  // The first reply shows that the claim has been read too.
  leaving->send(health + claim(R"({"wait":"5m"})"));
  ASSERT_EQ(leaving->read_response().status, 200);
  leaving.say_goodbye();
  EXPECT_THAT(leaving->read_response().json()["messages"].items(), IsEmpty());
  agent.post("/ingest", reading);
  EXPECT_EQ(TlsWire(agent.admin_address, server)->round_trip(claim("")).json()["messages"].items().size(), 1);
}

TEST_F(Tls, AReloadThatChangesTheAuthorityEndsTheConnectionsThatItNoLongerVouchesFor) {
  const AgentProcess agent("ingest.tls = " + server.toml(&client));
  TlsWire wire(agent.ingest_address, server, &client);
  ASSERT_EQ(wire->round_trip(post_of(reading)).status, 202);

  const Identity both;
  both.files.write("cert.pem", read_file(client.cert) + read_file(server.cert));
  ASSERT_EQ(reload(agent, "ingest.tls = " + server.toml(&both)).status, 200);
  EXPECT_EQ(wire->round_trip(post_of(reading)).status, 202);

  ASSERT_EQ(reload(agent, "ingest.tls = " + server.toml(&stranger)).status, 200);
  EXPECT_TRUE(refused(wire->round_trip(post_of(reading)), "401 unauthorized", "client certificate"));
  EXPECT_TRUE(wire->ends());
  EXPECT_EQ(TlsWire(agent.ingest_address, server, &stranger)->round_trip(post_of(reading)).status, 202);
}

TEST_F(Tls, BadFilesAreNamed) {
  const auto error_with = [](const std::string& cert, const std::string& key, const std::string& more = "") {
    const Finished run = check(fmt::format("admin.tls = {{ cert = '{}', key = '{}'{} }}", cert, key, more));
    EXPECT_EQ(run.exit_code, 2);
    return run.err;
  };
  EXPECT_THAT(error_with(server.cert, stranger.key), HasSubstr(stranger.key + " as that certificate's key"));
  EXPECT_THAT(error_with(server.key, server.key), HasSubstr(":1: admin.tls: cannot use " + server.key));
  EXPECT_THAT(error_with(server.cert, "absent"), HasSubstr("admin.tls.key: there is no such file"));
  EXPECT_THAT(error_with(server.cert, server.key, ", client_ca = '" + client.key + "'"),
              HasSubstr("as PEM certificates"));
}

}  // namespace
}  // namespace outbox::test
