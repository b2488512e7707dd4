#include "sink_pubsub/fake_google.hpp"

namespace outbox::test {
namespace {

using testing::Not;

class PubsubCredentials : public testing::Test {
 protected:
  static std::string from(const std::string& file) { return fmt::format("credentials = '{}'", file); }

  // Delivers a few messages, and returns where it asked for tokens.
  Texts paths_asked_by(const std::string& toml, Launch launch) {
    const auto before = google.auth.request_count();
    AgentProcess agent(toml, std::move(launch));
    agent.post_lines("/ingest", json_lines(8));
    EXPECT_TRUE(reaches(agent, "delivered", 8));
    EXPECT_THAT(agent.log(), Not(testing::AnyOf(HasSubstr("hush"), HasSubstr("token-"), HasSubstr("PRIVATE"))));
    const Texts paths = google.auth_paths();
    return {paths.begin() + static_cast<std::ptrdiff_t>(before), paths.end()};
  }
  Texts paths_asked(std::string_view keys, Texts variables = {}) {
    return paths_asked_by(google.sink(std::string(keys) + "\nbatch = { max_messages = 1 }"),
                          google.launch(std::move(variables)));
  }

  FakeGoogle google;
};

TEST_F(PubsubCredentials, AreFoundInTheDocumentedOrder) {
  const auto home = "HOME=" + google.files.path().native();
  EXPECT_THAT(paths_asked("", {home}), ElementsAre(HasSubstr("/computeMetadata/")));

  std::filesystem::create_directories(google.files / ".config/gcloud");
  google.authorized_user(".config/gcloud/application_default_credentials.json");
  EXPECT_THAT(paths_asked("", {home}), ElementsAre("/user"));
  EXPECT_EQ(google.api.requests().back().header("X-Goog-User-Project"), "payer");
  EXPECT_THAT(paths_asked("", {"CLOUDSDK_CONFIG=" + google.files / ".config/gcloud"}), ElementsAre("/user"));

  const auto variable = "GOOGLE_APPLICATION_CREDENTIALS=" + google.service_account();
  EXPECT_THAT(paths_asked("", {home, variable}), ElementsAre("/account"));
  EXPECT_THAT(paths_asked(from(google.authorized_user()), {variable}), ElementsAre("/user"));
}

TEST_F(PubsubCredentials, AnAzureIdentityIsExchangedAndThenImpersonates) {
  EXPECT_THAT(paths_asked(from(google.external_account(google.azure_source(), true))),
              ElementsAre("/azure?resource=app", "/federate", "/impersonate"));
}

TEST_F(PubsubCredentials, ASubjectFileIsReadAnewForEachExchange) {
  const auto source = fmt::format(R"({{"file": "{}"}})", google.files / "subject");
  AgentProcess agent(google.sink(from(google.external_account(source, false))), google.launch());
  agent.post("/ingest", "[1]");
  ASSERT_TRUE(circuit_opens(agent));
  EXPECT_THAT(last_error(agent), HasSubstr("no token: cannot open"));
  google.files.write("subject", "stale");
  ASSERT_TRUE(eventually([&] { return last_error(agent).ends_with("invalid_grant"); }));
  google.files.write("subject", "subject\n");
  ASSERT_TRUE(reaches(agent, "delivered", 1));
}

TEST_F(PubsubCredentials, AKeyThatGoogleDoesNotKnowGetsNoToken) {
  const auto retired = google.files.write("retired.json", read_file(google.service_account()));
  google.service_account();
  EXPECT_THAT(probe(google.sink(from(retired)), google.environment()).out, HasSubstr("HTTP 400: invalid_grant"));
}

TEST_F(PubsubCredentials, MetadataServersAreAskedWithoutTheProxy) {
  const Receiver proxy(answering(502));
  const Texts variables = google.environment({"http_proxy=" + proxy.url("")});
  probe(google.sink(), variables);
  probe(google.sink(from(google.external_account(google.azure_source(), false))), variables);
  EXPECT_THAT(google.auth_paths(), ElementsAre(HasSubstr("/computeMetadata/"), "/azure?resource=app"));
  ASSERT_EQ(proxy.request_count(), 2U);
  EXPECT_THAT(proxy.requests()[0].first_line, HasSubstr(":testIamPermissions"));
  EXPECT_THAT(proxy.requests()[1].first_line, HasSubstr("/exchange"));
}

TEST_F(PubsubCredentials, AnEmulatorGetsNone) {
  google.wants_token = false;
  Launch launch = google.launch({"PUBSUB_EMULATOR_HOST=" + FakeGoogle::host_of(google.api),
                                 "GOOGLE_APPLICATION_CREDENTIALS=" + google.authorized_user()});
  launch.arguments = {"--to", "pubsub://plant/from-{topic}"};
  EXPECT_THAT(paths_asked_by("", launch), IsEmpty());
  EXPECT_EQ(google.published().at(0).topic, "from-default");
  EXPECT_THAT(paths_asked("credentials = 'none'"), IsEmpty());
  for (const Received& request : google.api.requests()) EXPECT_EQ(request.header("Authorization"), "");
}

TEST_F(PubsubCredentials, TheAgentStartsWithEverythingDownAndDeliversLater) {
  google.auth.go_down();
  google.api.go_down();
  AgentProcess agent(google.sink(from(google.authorized_user())), google.launch());
  EXPECT_EQ(agent.post("/ingest", "[1]", {{"Outbox-Max-Attempts", "1"}}).status, 202);
  ASSERT_TRUE(circuit_opens(agent));
  EXPECT_THAT(last_error(agent), HasSubstr("no token"));
  google.auth.come_up();
  ASSERT_TRUE(eventually([&] { return !last_error(agent).starts_with("no token"); }));
  google.api.come_up();
  ASSERT_TRUE(reaches(agent, "delivered", 1));
}

TEST_F(PubsubCredentials, NothingIsLostToAFailedFetchShortTokensOrARevocation) {
  google.issuer.lifetime = 5s;
  google.auth.set_script(
      [&](const Received& request) { return request.number == 0 ? Reply{503} : google.answer_auth(request); });
  AgentProcess agent(google.sink(from(google.external_account(google.azure_source(), true))), google.launch());
  expect_delivery_across_tokens(agent, google.issuer);
  EXPECT_EQ(std::ssize(google.published()), agent.count("delivered"));
}

TEST_F(PubsubCredentials, AStopCutsOffAHungFetchAndAllWhoWaitForIt) {
  google.auth.set_script(
      [&](const Received& request) { return request.number == 0 ? Reply::hang() : google.answer_auth(request); });
  setenv("GCE_METADATA_HOST", FakeGoogle::host_of(google.auth).c_str(), 1);
  EmbeddedAgent agent(
      google.sink(from(google.authorized_user()) +
                  "\ntimeout = '1h'\nbatch = { max_messages = 20 }\n[topics.default]\nordering_key = '/reading'"));
  agent.post_lines("/ingest", json_lines(100), {{"Outbox-Max-Attempts", "1"}});
  ASSERT_TRUE(eventually([&] { return google.auth.request_count() > 0; }));
  agent.stop();
  EXPECT_EQ(google.auth.request_count(), 1U);
  agent.start();
  ASSERT_TRUE(reaches(agent, "delivered", 100));
}

TEST_F(PubsubCredentials, BadSettingsAreNamedAndNoSecretIsRepeated) {
  const auto complaint = [&](const std::string& toml) {
    const Scratch files;
    const Finished checked =
        run_outboxd({{"check", "--config", files.write("outboxd.toml", toml)}, "", google.environment()});
    EXPECT_EQ(checked.exit_code, 2) << toml;
    EXPECT_THAT(checked.err, Not(HasSubstr("hush")));
    return checked.err;
  };
  const auto of_file = [&](std::string_view content) {
    return complaint(google.sink(from(google.files.write("bad.json", content))));
  };
  EXPECT_THAT(of_file("hush"), HasSubstr("not a JSON object"));
  EXPECT_THAT(of_file(R"({"type":"hush"})"), HasSubstr("'type' must be"));
  EXPECT_THAT(of_file(R"({"type":"authorized_user","client_id":"a","client_secret":"hush"})"),
              HasSubstr("no 'refresh_token'"));
  EXPECT_THAT(of_file(R"({"type":"service_account","client_email":"a","private_key":"hush"})"), HasSubstr("RSA key"));
  EXPECT_THAT(complaint(google.sink(from(google.external_account(R"({"executable":{}})", false)))),
              HasSubstr("not supported"));
  EXPECT_THAT(complaint(google.sink(from(R"({"private_key":"hush"})"))), HasSubstr("credentials: cannot read"));
  EXPECT_THAT(complaint(google.sink("", "projects/plant/topics/events")), HasSubstr("topic: a topic's name"));
}

}  // namespace
}  // namespace outbox::test
