#include <set>

#include "conformance/suite.hpp"
#include "conformance/valve.hpp"
#include "deliver/sinks/http/signature.hpp"
#include "loadgen/process.hpp"
#include "loadgen/socket.hpp"
#include "sink_http/issuer.hpp"

namespace outbox::test {
namespace {

using testing::Not;

class HttpEndpoint final : public Endpoint {
 public:
  explicit HttpEndpoint(std::string format) : format_(std::move(format)) {}

  std::string sink_toml() const override {
    return fmt::format("type = 'http'\nurl = 'http://127.0.0.1:{}/'\nformat = '{}'", valve_.port(), format_);
  }
  void set(Condition condition) override { valve_.set(condition); }
  std::size_t oversize() const override { return size_max; }
  Texts payloads() override {
    Texts all;
    for (const auto& body : receiver_.accepted_bodies()) std::ranges::move(lines_of(body), std::back_inserter(all));
    return all;
  }

 private:
  static constexpr std::size_t size_max = 100'000;

  std::string format_;
  Receiver receiver_{[](const Received& request) { return Reply{request.body.size() > size_max ? 413 : 200}; }};
  Valve valve_{loadgen::parse_url(receiver_.url("")).value().port};
};

EndpointType in_format(const std::string& format) {
  return {format, [format] { return std::make_unique<HttpEndpoint>(format); }};
}

INSTANTIATE_TEST_SUITE_P(Http, Conformance, testing::Values(in_format("single"), in_format("ndjson")), name_of_type);

constexpr std::string_view signing = "signing_secrets = ['whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3']\n";

TEST(HttpSigning, MatchesAKnownSignature) {
  Texts headers;
  deliver::sign_webhook(Texts{"0123456789abcdef01234567"}, "evt_1", WallTime(1'700'000'000s), R"({"a":1})", headers);
  EXPECT_THAT(headers, ElementsAre("webhook-id: evt_1", "webhook-timestamp: 1700000000",
                                   "webhook-signature: v1,Z/jkivYuQapEc+CETDjLa/ymTZQRCdBx0WzhKRfU5wI="));
}

TEST(HttpSigning, ABatchKeepsItsIdUntilItIsRegrouped) {
  Receiver receiver([](const Received& request) {
    return Reply{request.number < 2 ? 503 : request.number == 2 ? 413 : 200};
  });
  AgentProcess agent(http_sink(receiver.url(), std::string(signing) + "format = 'ndjson'\nconcurrency = 1"));
  agent.post_lines("/ingest", json_lines(8));
  ASSERT_TRUE(reaches(agent, "delivered", 8));

  std::set<std::string> ids, bodies, pairs;
  for (const Received& request : receiver.requests()) {
    ids.insert(request.header("webhook-id"));
    bodies.insert(request.body);
    pairs.insert(request.header("webhook-id") + request.body);
  }
  EXPECT_THAT(bodies.size(), testing::AllOf(testing::Gt(1U), testing::Lt(receiver.request_count())));
  EXPECT_EQ(ids.size(), bodies.size());
  EXPECT_EQ(pairs.size(), bodies.size());
}

TEST(HttpCompression, AnotherAgentReadsBackTheSameBytes) {
  std::string large;
  while (large.size() < 700'000) large += std::to_string(random_number());
  for (const std::string compression : {"gzip", "zstd"}) {
    AgentProcess far;
    Receiver receiver([&](const Received& request) {
      return Reply{
          far.post("/ingest", request.body, {{"Content-Type", "text/plain"}, {"Content-Encoding", compression}})
              .status};
    });
    AgentProcess agent(http_sink(receiver.url(), fmt::format("compression = '{}'\nconcurrency = 1", compression)));
    for (const std::string& body : {large, std::string("x")})
      agent.post("/ingest", body, {{"Content-Type", "text/plain"}});
    ASSERT_TRUE(reaches(agent, "delivered", 2));
    EXPECT_TRUE(far.take_payloads() == (Texts{large, "x"})) << compression;
    EXPECT_EQ(receiver.requests().at(0).header("Content-Encoding"), compression);
    EXPECT_LT(receiver.requests().at(0).body.size(), large.size() * 2 / 3);
  }
}

TEST(HttpStatuses, ReclassifyAStatus) {
  Receiver receiver([](const Received& request) { return Reply{static_cast<int>(request.json()[0].integer())}; });
  AgentProcess agent(http_sink(receiver.url(), "statuses = { 409 = 'delivered', 404 = 'rejected' }"));
  agent.post_lines("/ingest", "[409]\n[404]\n");
  ASSERT_TRUE(reaches(agent, "dead", 1));
  ASSERT_TRUE(reaches(agent, "delivered", 1));
  EXPECT_THAT(dead_letters(agent).texts("payload"), ElementsAre("[404]"));
  EXPECT_EQ(receiver.request_count(), 2U);
}

TEST(HttpSettings, ErrorsNameTheKeyAndRepeatNoSecret) {
  const Receiver receiver;
  const auto oauth2 = fmt::format("oauth2 = {{ token_url = '{}', client_id = 'a'", receiver.url());
  for (const auto& [keys, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"signing_secrets = ['whsec_hush']", "signing_secrets: each must be"},
           {"proxy = 'ftp://user:hush@127.0.0.1'", "proxy: must be"},
           {"statuses = { 99 = 'delivered' }", "statuses: '99' is not a status"},
           {"statuses = { 409 = 'fine' }", "statuses: 409 must be one of"},
           {"compression = 'brotli'", "compression:"},
           {"tls = { cert = 'hush' }", "tls.cert: there is no such file"},
           {fmt::format("tls = {{ cert = '{}' }}", std::filesystem::read_symlink("/proc/self/exe").native()),
            "tls.key: is required"},
           {oauth2 + " }", "oauth2.client_secret: is required"},
           {oauth2 + ", client_secret = 'hush' }\nheaders = { Authorization = 'hush' }", "is set by the agent"}}) {
    const Finished checked = probe(http_sink(receiver.url(), keys));
    EXPECT_EQ(checked.exit_code, 2) << keys;
    EXPECT_THAT(checked.err, testing::AllOf(HasSubstr(complaint), Not(HasSubstr("hush"))));
  }
}

// A receiver that wants a token, and where to get one.
struct Guarded {
  explicit Guarded(const ReceiverOptions& options = {})
      : tokens([this](const Received&) { return issuer.grant(); }, options),
        receiver([this](const Received& request) { return Reply{issuer.admits(request) ? 200 : 401}; }, options) {}

  std::string sink(std::string_view more = "", std::string_view more_oauth2 = "") const {
    return http_sink(receiver.url(), more) +
           fmt::format("[sinks.default.oauth2]\ntoken_url = '{}'\nclient_id = 'my id'\nclient_secret = 'hush:+'\n{}\n",
                       tokens.url("/token"), more_oauth2);
  }

  Issuer issuer;
  Receiver tokens, receiver;
};

TEST(HttpOAuth2, ConcurrentRequestsShareOneFetch) {
  Guarded guarded;
  AgentProcess agent(guarded.sink("", "scope = ['read', 'write']\nparams = { audience = 'a&b' }"));
  agent.post_lines("/ingest", json_lines(100));
  ASSERT_TRUE(reaches(agent, "delivered", 100));
  ASSERT_EQ(guarded.tokens.request_count(), 1U);
  const Received asked = guarded.tokens.requests().at(0);
  EXPECT_EQ(decode_base64(asked.header("Authorization").substr(6)), "my%20id:hush%3A%2B");
  EXPECT_EQ(form_of(asked), (Form{{"grant_type", "client_credentials"}, {"scope", "read write"}, {"audience", "a&b"}}));

  guarded.issuer.revoke_all();
  agent.post_lines("/ingest", json_lines(100));
  ASSERT_TRUE(reaches(agent, "delivered", 200));
  EXPECT_EQ(guarded.tokens.request_count(), 2U);
  EXPECT_EQ(last_error(agent), "null");
}

TEST(HttpOAuth2, LosesNothingToAFailedFetchShortTokensOrARevocation) {
  Guarded guarded;
  guarded.issuer.lifetime = 5s;
  guarded.tokens.set_script(
      [&](const Received& request) { return request.number == 0 ? Reply{500} : guarded.issuer.grant(); });
  AgentProcess agent(guarded.sink("", "auth = 'body'"));
  expect_delivery_across_tokens(agent, guarded.issuer);
  for (const Received& request : guarded.receiver.requests()) {
    EXPECT_EQ(request.header("Outbox-Attempt"), "1");
    EXPECT_TRUE(request.status == 200 || request.header("Authorization") == "Bearer token-0");
  }
  EXPECT_EQ(form_of(guarded.tokens.requests().at(0))["client_secret"], "hush:+");
}

TEST(HttpOAuth2, WaitsWhileThereIsNoUsableToken) {
  Guarded guarded({.starts_down = true});
  AgentProcess agent(guarded.sink());
  EXPECT_EQ(agent.post("/ingest", "[1]").status, 202);
  ASSERT_TRUE(circuit_opens(agent));
  const auto shows = [&](const Reply& reply, std::string_view words) {
    guarded.tokens.set_script([reply](const Received&) { return reply; });
    guarded.tokens.come_up();
    guarded.receiver.come_up();
    return eventually([&] { return last_error(agent).find(words) != std::string::npos; });
  };
  EXPECT_TRUE(shows({400, {}, R"({"error":"invalid_client","error_description":"Who?"})"}, "invalid_client: Who?"));
  EXPECT_TRUE(shows({.body = R"({"access_token":"two\r\nlines"})"}, "holds none"));
  EXPECT_EQ(guarded.receiver.request_count(), 0U);
  EXPECT_TRUE(shows({.body = R"({"access_token":"hush"})"}, "HTTP 401"));

  guarded.tokens.set_script([&](const Received&) { return guarded.issuer.grant(); });
  ASSERT_TRUE(reaches(agent, "delivered", 1));
  EXPECT_EQ(guarded.receiver.requests().back().header("Outbox-Attempt"), "1");
  EXPECT_THAT(agent.log(), Not(HasSubstr("hush")));
}

TEST(HttpOAuth2, TheProbeFetchesATokenAndSendsTheReceiverNothing) {
  Guarded guarded;
  EXPECT_EQ(probe(guarded.sink()).exit_code, 0);
  EXPECT_EQ(guarded.issuer.issued(), 1U);
  guarded.tokens.set_script(answering(401));
  EXPECT_THAT(probe(guarded.sink()).out, HasSubstr("FAILED: no token"));
  EXPECT_EQ(guarded.receiver.request_count(), 0U);
}

// The `tls` keys of a new self-signed certificate, NAME.pem.
std::string make_identity(const Scratch& files, const std::string& name) {
  const auto cert = files / (name + ".pem"), key = files / (name + ".key");
  loadgen::Process openssl({"/usr/bin/env", "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                            "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=" + name, "-out", cert, "-keyout", key},
                           files / "openssl.log");
  EXPECT_TRUE(eventually([&] { return !openssl.running(); }) && openssl.succeeded()) << files.read("openssl.log");
  return fmt::format("tls.cert = '{}'\ntls.key = '{}'", cert, key);
}

TEST(HttpTls, PresentsAClientCertificateAndWaitsIfItIsRefused) {
  const Scratch files;
  const auto known = make_identity(files, "known"), stranger = make_identity(files, "stranger");
  Receiver receiver({}, {.tls = true, .client_ca = files / "known.pem"});
  const auto sink = [&](std::string_view identity) {
    return http_sink(receiver.url(), fmt::format("tls.ca = '{}'\n{}", receiver.certificate_file(), identity));
  };
  EXPECT_EQ(probe(sink(known)).exit_code, 0);
  EXPECT_THAT(probe(http_sink(receiver.url())).out, HasSubstr("certificate"));

  AgentProcess agent(sink(stranger));
  agent.post("/ingest", "[1]");
  ASSERT_TRUE(circuit_opens(agent));
  EXPECT_TRUE(eventually([&] { return last_error(agent).find("unknown ca") != std::string::npos; }))
      << last_error(agent);
  // The probe waits only so long for a refusal, which a busy machine may send later.
  EXPECT_TRUE(eventually([&] { return probe(sink("")).out.find("certificate required") != std::string::npos; }));
  EXPECT_EQ(receiver.request_count(), 0U);

  agent.stop();
  agent.start(sink(known));
  ASSERT_TRUE(reaches(agent, "delivered", 1));
}

// tinyproxy with a password, in front of a receiver and a token endpoint that only a private CA vouches for.
class HttpProxy : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(program)) GTEST_SKIP() << "tinyproxy is not installed";
    const auto config = fmt::format(
        "Listen 127.0.0.1\nPort {}\nTimeout 60\nMaxClients 50\nLogLevel Connect\nLogFile \"{}\"\nBasicAuth agent "
        "hush\n",
        port.url().port, files / "log");
    proxy.emplace(Texts{program, "-d", "-c", files.write("tinyproxy.conf", config)}, files / "out");
    const auto address = http::Address::parse(port.url().authority()).value();
    ASSERT_TRUE(eventually([&] { return Wire(address).send("\r\n"); })) << files.read("out");
  }

  std::string proxy_url(std::string_view login = "agent:hush@") const {
    return fmt::format("http://{}{}", login, port.url().authority());
  }
  std::string sink(std::string_view more = "") const {
    return guarded.sink(fmt::format("tls.ca = '{}'\n{}", guarded.receiver.certificate_file(), more),
                        fmt::format("tls.ca = '{}'", guarded.tokens.certificate_file()));
  }
  bool has_tunnelled_to(const Receiver& server) const {
    return files.read("log").find("CONNECT " + server.url("").substr(std::size("https://") - 1)) != std::string::npos;
  }
  static void expect_delivery(const std::string& toml, Texts environment) {
    AgentProcess agent(toml, {.environment = std::move(environment)});
    agent.post("/ingest", "[1]");
    EXPECT_TRUE(reaches(agent, "delivered", 1));
    EXPECT_THAT(agent.log(), Not(HasSubstr("hush")));
  }

  static constexpr const char* program = "/usr/bin/tinyproxy";
  Guarded guarded{{.tls = true}};
  Scratch files;
  loadgen::ReservedPort port;
  std::optional<loadgen::Process> proxy;
};

TEST_F(HttpProxy, TheSettingCarriesMessagesAndTokenCalls) {
  expect_delivery(sink(fmt::format("proxy = '{}'", proxy_url())), {});
  EXPECT_TRUE(has_tunnelled_to(guarded.receiver) && has_tunnelled_to(guarded.tokens)) << files.read("log");
}

TEST_F(HttpProxy, SoDoesTheVariableUnlessTheHostIsExempt) {
  const auto variable = "HTTPS_PROXY=" + proxy_url();
  expect_delivery(sink(), {variable, "no_proxy=127.0.0.0/8"});
  expect_delivery(sink("proxy = 'none'"), {variable});
  EXPECT_THAT(files.read("log"), Not(HasSubstr("CONNECT 127")));
  expect_delivery(sink(), {variable});
  EXPECT_TRUE(has_tunnelled_to(guarded.receiver) && has_tunnelled_to(guarded.tokens)) << files.read("log");
}

TEST_F(HttpProxy, ARefusedTunnelWaitsAndUsesUpNoAttempt) {
  const auto with_login = [&](std::string_view login) {
    return guarded.sink(
        fmt::format("tls.ca = '{}'\nproxy = '{}'", guarded.receiver.certificate_file(), proxy_url(login)),
        fmt::format("tls.ca = '{}'\nproxy = 'none'", guarded.tokens.certificate_file()));
  };
  AgentProcess agent(with_login(""));
  agent.post("/ingest", "[1]");
  ASSERT_TRUE(circuit_opens(agent));
  EXPECT_THAT(last_error(agent), HasSubstr("407"));
  EXPECT_THAT(probe(with_login("")).out, HasSubstr("407"));
  EXPECT_EQ(probe(with_login("agent:hush@")).exit_code, 0);
  EXPECT_EQ(guarded.receiver.request_count(), 0U);

  agent.stop();
  agent.start(with_login("agent:hush@"));
  ASSERT_TRUE(reaches(agent, "delivered", 1));
  EXPECT_EQ(guarded.receiver.requests().at(0).header("Outbox-Attempt"), "1");
}

TEST_F(HttpProxy, AMalformedVariableIsNotQuoted) {
  const Finished probed = probe(sink(), {"https_proxy=http://agent:hush@127.0.0.1:port"});
  EXPECT_THAT(probed.out, testing::AllOf(HasSubstr("proxy's URL"), Not(HasSubstr("hush"))));
}

}  // namespace
}  // namespace outbox::test
