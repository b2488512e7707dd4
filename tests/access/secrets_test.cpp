#include "deliver/secrets.hpp"

#include "access/common.hpp"
#include "loadgen/socket.hpp"

namespace outbox::test {
namespace {

using testing::Not;

// Every secret in this file holds these letters.
constexpr std::string_view marker = "HUSH";

Reply quote_request(const Received& request, int status) {
  return {.status = status, .body = request.first_line + ' ' + format_headers(request.headers)};
}

// All that an agent and `check` say about a sink that cannot deliver.
std::string all_that_is_said(const std::string& sink_keys) {
  const auto toml = fmt::format(R"(log_level = 'debug'
ingest.tokens = ['HUSH-ingest']
topics.hooks.verify = {{ scheme = 'stripe', secrets = ['whsec_HUSH'] }}
sinks.pulled = {{ type = 'pull', tokens = ['HUSH-pull'] }}
[sinks.default]
timeout = '1s'
{})",
                                sink_keys);
  AgentProcess agent(toml);
  EXPECT_EQ(agent.post("/ingest", reading, bearer("HUSH-wrong")).status, 401);
  const auto id = agent.post("/ingest", reading, bearer("HUSH-ingest")).id();
  EXPECT_TRUE(eventually([&] { return last_error(agent) != "null" || agent.count("dead") > 0; }));
  std::string said = agent.post("/ingest/hooks", reading, {{"Stripe-Signature", "t=1,v1=HUSH"}}).body;
  for (const auto& path : Texts{"/v1/status", "/metrics", "/v1/messages/" + id, "/v1/sinks/default/dead"})
    said += agent.admin_get(path).body;
  said += reload(agent, toml + "\n[sinks.added]\ntype = 'pull'").body;
  EXPECT_EQ(agent.stop(), 0);
  const Finished probed = check(toml, {"--probe"});
  return said + agent.log() + probed.out + probed.err;
}

void expect_discretion(const std::string& sink_keys, std::string_view expected_words) {
  EXPECT_THAT(all_that_is_said(sink_keys), testing::AllOf(HasSubstr(expected_words), Not(HasSubstr(marker))));
}

bool is_built(std::string_view type) { return check("sinks.s.type = '?'").err.find(type) != std::string::npos; }

TEST(Secrets, AReceiverThatQuotesTheRequestShowsNone) {
  for (const int status : {404, 400}) {
    const Receiver receiver([=](const Received& request) { return quote_request(request, status); });
    const auto said =
        all_that_is_said(fmt::format("type = 'http'\nurl = '{}'\nheaders.X-Api-Key = 'HUSH/key'",
                                     receiver.url("/webhooks/HUSH-path?sig=HUSH%2Fquery").insert(7, "me:HUSH-pass@")));
    EXPECT_THAT(said, HasSubstr("POST /webhooks/[secret]?sig=[secret]"));
    EXPECT_THAT(said, HasSubstr("Authorization: Basic [secret]"));
    EXPECT_THAT(said, Not(HasSubstr(marker)));
  }
}

TEST(Secrets, NeitherAnIssuerNorItsTokensShow) {
  Receiver issuer([](const Received& request) {
    return Reply{.status = 400,
                 .body = fmt::format(R"({{"error":"bad request {} {}"}})", request.first_line, request.body)};
  });
  const Receiver receiver([](const Received& request) { return quote_request(request, 403); });
  const auto keys = fmt::format(
      "type = 'http'\nurl = '{}'\noauth2 = {{ token_url = '{}', client_id = 'me', client_secret = 'HUSH&secret', auth "
      "= 'body' }}",
      receiver.url(), issuer.url("/token?code=HUSH-code"));
  expect_discretion(keys, "client_secret=[secret]");
  issuer.set_script(answering(200, R"({"access_token":"HUSH-issued"})"));
  expect_discretion(keys, "Authorization: [secret]");
}

TEST(Secrets, AProxysPasswordDoesNotShow) {
  const loadgen::ReservedPort closed;
  const Receiver proxy([](const Received& request) { return quote_request(request, 407); });
  expect_discretion(fmt::format("type = 'http'\nurl = 'http://{}/'\nproxy = '{}'", closed.url().authority(),
                                proxy.url().insert(7, "me:HUSH-pass@")),
                    "Proxy-Authorization: Basic [secret]");
}

TEST(Secrets, OfPubsubDoNotShow) {
  if (!is_built("pubsub")) GTEST_SKIP() << "this build has no such sink";
  const Receiver google([](const Received& request) {
    return Reply{.status = 400,
                 .body = fmt::format(R"({{"error":"invalid_grant","error_description":"{}"}})", request.body)};
  });
  const Scratch files;
  const auto credentials = files.write(
      "user.json",
      fmt::format(
          R"({{"type":"authorized_user","client_id":"me","client_secret":"HUSH-client","refresh_token":"1//HUSH","token_uri":"{}"}})",
          google.url()));
  expect_discretion(fmt::format("type = 'pubsub'\nproject = 'p'\ntopic = 'top'\nendpoint = '{}'\ncredentials = '{}'",
                                google.url(), credentials),
                    "refresh_token=[secret]");
}

class SecretsOfAbsentServers : public testing::TestWithParam<std::pair<const char*, const char*>> {};

TEST_P(SecretsOfAbsentServers, DoNotShow) {
  const auto [type, keys] = GetParam();
  if (!is_built(type)) GTEST_SKIP() << "this build has no such sink";
  const loadgen::ReservedPort closed;
  expect_discretion(fmt::format("type = '{}'\n", type) + fmt::format(fmt::runtime(keys), closed.url().port), "FAILED");
}

INSTANTIATE_TEST_SUITE_P(
    Each, SecretsOfAbsentServers,
    testing::Values(std::pair{"http", "url = 'https://me:HUSH-pass@127.0.0.1:{}/HUSH?HUSH'"},
                    std::pair{"postgres", "table = 't'\nurl = 'postgresql://me:HUSH@127.0.0.1:{}/db?sslpassword=HUSH'"},
                    std::pair{"mqtt", "topic = 't'\nurl = 'mqtt://me:HUSH@127.0.0.1:{}'"},
                    std::pair{"kafka", R"(topic = 't'
brokers = '127.0.0.1:{}'
[sinks.default.properties]
'security.protocol' = 'sasl_plaintext'
'sasl.mechanism' = 'PLAIN'
'sasl.username' = 'me'
'sasl.password' = 'HUSH')"}),
    [](const auto& each) { return each.param.first; });

TEST(Secrets, AMistakeInTheFileRepeatsNone) {
  for (
      const auto* toml : {
          "admin.token = HUSH",
          "admin.token = tHUSH",
          "admin.token = 'HUSH",
          "admin.token = 'HUSH '",
          R"(ingest.tokens = ["HUSH\nHUSH"])",
          "topics.t.verify = { scheme = 'standard', secrets = ['whsec_HUSH'] }",
          "sinks.s = { type = 'http', url = 'http://me:HUSH/HUSH@ host' }",
          "sinks.s = { type = 'http', url = 'http://localhost', proxy = 'ftp://me:HUSH@localhost' }",
          "sinks.s = { type = 'http', url = 'http://localhost', signing_secrets = 'HUSH' }",
          R"(sinks.s = { type = 'http', url = 'http://localhost', headers.X = "HUSH\n" })",
          "sinks.s = { type = 'postgres', table = 't', url = 'postgresql://me:HUSH@HUSH@localhost/db' }",
          "sinks.s = { type = 'postgres', table = 't', url = 'password=HUSH HUSH' }",
          "sinks.s = { type = 'mqtt', url = 'mqtt://me:HUSH/HUSH@localhost' }",
          "sinks.s = { type = 'kafka', topic = 't', brokers = 'me:HUSH@localhost:1' }",
          R"(sinks.s = { type = 'pubsub', project = 'p', topic = 'top', endpoint = 'http://localhost:1', credentials = '{"private_key":"HUSH"}' })",
      }) {
    const Finished run = check(toml);
    EXPECT_EQ(run.exit_code, 2) << toml;
    EXPECT_THAT(run.out + run.err, Not(HasSubstr("HUS"))) << toml;
  }
}

TEST(Secrets, AreMaskedWhereAReplyIsCutAndWordsAreNot) {
  deliver::Secrets secrets;
  secrets.add_url("https://example.com/ingest/v1?format=json");
  secrets.add_header("Authorization", "Bearer HUSH/0123456789");
  secrets.add_header("Content-Type", "text/plain");
  EXPECT_EQ(secrets.mask("no text/plain or json at /ingest/v1"), "no text/plain or json at /ingest/v1");
  EXPECT_EQ(secrets.mask(R"("HUSH\/0123456789" or HUSH/012…)"), R"("[secret]" or [secret]…)");
}

}  // namespace
}  // namespace outbox::test
