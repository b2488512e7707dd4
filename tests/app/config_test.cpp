#include "app/config/config.hpp"

#include <gmock/gmock.h>

#include "support/agent.hpp"

namespace outbox::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Configuration : public testing::Test {
 protected:
  app::Config load(std::string_view toml) const {
    return app::load_config({.config_file = scratch.write("a.toml", toml), .data_dir = scratch / "data"});
  }

  Finished check(std::string_view toml, std::vector<std::string> variables = {}, std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"check", "--config", scratch.write("a.toml", toml)});
    return run_outboxd({.arguments = std::move(flags), .environment = std::move(variables)});
  }

  Scratch scratch;
};

TEST_F(Configuration, DefaultsAreAsDocumented) {
  const auto config = load("sinks.cloud = {type = 'http', url = 'https://example.com/hook'}");
  EXPECT_EQ(config.listen.text(), "127.0.0.1:3000");
  EXPECT_EQ(config.admin_listen.text(), "127.0.0.1:3001");
  EXPECT_EQ(config.ingest.max_message_size, 32 * MiB);
  EXPECT_EQ(config.ingest.max_request_size, 64 * MiB);
  EXPECT_EQ(config.store.keep_delivered, 24h);
  EXPECT_EQ(config.store.dedupe.window, 24h);
  EXPECT_EQ(config.store.dedupe.max_keys, 5'000'000);
  const SinkPolicy& sink = config.sinks.at(0).policy;
  EXPECT_THAT(sink.topics, testing::ElementsAre("*"));
  EXPECT_EQ(sink.concurrency, 16);
  EXPECT_EQ(std::tuple(sink.batch.max_messages, sink.batch.max_size, sink.batch.linger), std::tuple(1000, MiB, 0s));
  EXPECT_EQ(std::tuple(sink.timeout, sink.retry.initial, sink.retry.max), std::tuple(30s, 1s, 5min));
  EXPECT_EQ(std::tuple(sink.breaker.failures, sink.breaker.cooldown), std::tuple(5, 5s));
  EXPECT_TRUE(sink.dead_blocks_key);
}

TEST_F(Configuration, AFileSavedOnWindowsReadsTheSame) {
  const auto config = load("\xEF\xBB\xBF[ingest]\r\nmax_message_size = \"1 MB\"\r\n[topics.\"a.b\"]\r\npriority = 3");
  EXPECT_EQ(config.ingest.max_message_size, 1'000'000);
  EXPECT_EQ(config.ingest.topic("a.b").priority, 3);
}

TEST_F(Configuration, MistakesAreNamedWithFileLineAndRemedy) {
  const std::string http = "[sinks.s]\ntype = 'http'\nurl = 'http://localhost/'\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\n[ingset]", "a.toml:2: ingset: unknown key; did you mean 'ingest'?"},
      {http + "retry = {intial = '1s'}", ":4: sinks.s.retry.intial: unknown key; did you mean 'initial'?"},
      {"[sinks.s]\ntype = 'http'\nuri = 'http://localhost/'", ":3: sinks.s.uri: unknown key; did you mean 'url'?"},
      {"[sinks.s]\ntype = 'file'", ":1: sinks.s.path: is required"},
      {"[sinks.s]\nurl = 'http://localhost/'", ":1: sinks.s.type: is required"},
      {"[sinks]\ntype = 'http'", ":2: sinks.type: belongs in a named table"},
      {"[[sinks]]\ntype = 'http'", ":1: sinks: must be a table"},
      {"[topics.pump.readings]\npriority = 1",
       R"(:1: topics.pump.readings: unknown key; a name with a dot needs quotes)"},
      {"[topics.'a b']", ":1: topics.a b: a name has"},
      {http + "format = 'ndjosn'", "did you mean 'ndjson'?"},
      {http + "timeout = 30", ":4: sinks.s.timeout: must be a duration with its unit"},
      {http + "concurrency = '16'", ":4: sinks.s.concurrency: must be a whole number"},
      {http + "retry = {initial = '1m', max = '1s'}", "must not be less than initial"},
      {http + "headers = {X = \"a\\nb\"}", "line break"},
      {http + "tls.ca = 'absent.pem'", "no such file"},
      {"topics.t.priority = 256", "from 0 to 255"},
      {"topics.t.dedupe_key = 'device_id'", "JSON pointers"},
      {"ingest.max_message_size = '1GiB'", "at most 128 MiB"},
      {"ingest.listen = '3000'", "IP:PORT"},
      {"ingest.listen = '0.0.0.0:3000'", "allow_anonymous"},
      {"ingest.allow_anonymous = 'true'", "without quotes"},
      {"\nadmin.token = '${ABSENT}'", ":2: admin.token: the environment variable ABSENT is not set"},
      {"admin.token = '${file:absent}'", "cannot open absent"},
      {"admin.token = 'ends in a space '", "admin.token: must"},
      {"log_level = 'info'\nlog_level = 'debug'", "a.toml:2: "},
      {"# caf\xE9", "UTF-8"}};
  for (const auto& [toml, words] : cases) {
    const Finished run = check(toml);
    EXPECT_EQ(run.exit_code, 2) << toml;
    EXPECT_THAT(run.err, HasSubstr(words));
  }
}

TEST_F(Configuration, FlagsBeatVariablesWhichBeatTheFile) {
  const std::string toml = "data_dir = '/file'\ningest.listen = '127.0.0.1:1'\nadmin.listen = '127.0.0.1:1'";
  const std::vector<std::string> variables{"OUTBOXD_LISTEN=127.0.0.1:2", "OUTBOXD_DATA_DIR=/variable"};
  EXPECT_THAT(check(toml).out, HasSubstr("ingest on 127.0.0.1:1, admin on 127.0.0.1:1, data in /file"));
  EXPECT_THAT(check(toml, variables).out, HasSubstr("ingest on 127.0.0.1:2, admin on 127.0.0.1:1, data in /variable"));
  EXPECT_THAT(check(toml, variables, {"--listen", "localhost:3", "--data-dir", "/flag"}).out,
              HasSubstr("ingest on 127.0.0.1:3, admin on 127.0.0.1:1, data in /flag"));
  EXPECT_THAT(check("sinks.default.type = 'pull'\nsinks.other.type = 'pull'", {}, {"--to", "file:///out"}).out,
              AllOf(HasSubstr("sink default: topics *; append to /out"), HasSubstr("sink other")));

  const std::string open = "ingest.listen = '0.0.0.0:1'\n";
  EXPECT_EQ(check(open, {"OUTBOXD_ALLOW_ANONYMOUS=true"}).exit_code, 0);
  EXPECT_EQ(check(open, {"OUTBOXD_ALLOW_ANONYMOUS=false"}, {"--allow-anonymous", "--shards", "1"}).exit_code, 0);
  EXPECT_EQ(check(open + "ingest.allow_anonymous = true").exit_code, 0);
  EXPECT_EQ(check(open + "ingest.allow_anonymous = true", {"OUTBOXD_ALLOW_ANONYMOUS=false"}).exit_code, 2);
}

TEST_F(Configuration, ABadVariableIsNotIgnored) {
  for (const auto* variable : {"OUTBOXD_SHARDS=many", "OUTBOXD_SHARDS=0", "OUTBOXD_SHARDS=999", "OUTBOXD_LISTEN=x",
                               "OUTBOXD_LOG_LEVEL=loud", "OUTBOXD_TO=ftp://x", "OUTBOXD_ALLOW_ANONYMOUS=perhaps"}) {
    EXPECT_EQ(check("", {variable}).exit_code, 2) << variable;
  }
}

TEST_F(Configuration, TheDefaultDataDirectoryFollowsTheEnvironment) {
  EXPECT_THAT(check("", {"HOME=/h"}).out, HasSubstr("data in /h/.local/state/outboxd\n"));
  EXPECT_THAT(check("", {"XDG_STATE_HOME=/x"}).out, HasSubstr("data in /x/outboxd\n"));
  EXPECT_THAT(check("", {"XDG_STATE_HOME=/x", "STATE_DIRECTORY=/s:/t"}).out, HasSubstr("data in /s\n"));
}

TEST_F(Configuration, StringsReadVariablesAndFiles) {
  const auto toml = fmt::format("data_dir = '/${{A}}/${{file:{}}}/$${{B}}/$C'", scratch.write("secret", "text\r\n"));
  EXPECT_THAT(check(toml, {"A=${B}"}).out, HasSubstr("data in /${B}/text/${B}/$C\n"));
}

TEST_F(Configuration, ATildeInAPathIsTheHomeDirectory) {
  EXPECT_THAT(check("data_dir = '~/d'\nsinks.f = {type = 'file', path = '~/f'}", {"HOME=/h"}, {"--to", "file:~/t"}).out,
              AllOf(HasSubstr("data in /h/d\n"), HasSubstr("append to /h/f\n"), HasSubstr("append to /h/t\n")));
}

TEST_F(Configuration, CheckShowsNoSecretAndTouchesNothing) {
  const Finished valid = check("sinks.s = {type = 'http', url = 'https://u:SECRET@localhost/SECRET?k=SECRET'}", {},
                               {"--data-dir", scratch / "data"});
  EXPECT_EQ(valid.exit_code, 0);
  EXPECT_THAT(valid.out, AllOf(HasSubstr("https://localhost"), Not(HasSubstr("SECRET"))));
  EXPECT_FALSE(std::filesystem::exists(scratch / "data"));
  EXPECT_THAT(check("sinks.s = {type = 'http', url = 'htps://localhost/SECRET'}").err,
              AllOf(HasSubstr("sinks.s.url"), Not(HasSubstr("SECRET"))));
}

}  // namespace
}  // namespace outbox::test
