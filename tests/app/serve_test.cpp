#include <csignal>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sqlite3.h>

#include "support/agent.hpp"
#include "support/receiver.hpp"

namespace outbox::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Runs a `serve` that must fail, and returns what it said.
std::string failure_to_serve(const std::string& data_dir, const std::string& listen = "127.0.0.1:0",
                             const std::string& admin_listen = "127.0.0.1:0") {
  const Finished run =
      run_outboxd({.arguments = {"serve", "--data-dir", data_dir, "--listen", listen, "--admin-listen", admin_listen},
                   .obeys_file_modes = true});
  EXPECT_EQ(run.exit_code, 1) << run.err;
  return run.err;
}

void run_sql(const std::string& file, const char* sql) {
  sqlite3* connection = nullptr;
  sqlite3_open(file.c_str(), &connection);
  EXPECT_EQ(sqlite3_exec(connection, sql, nullptr, nullptr, nullptr), SQLITE_OK);
  sqlite3_close(connection);
}

TEST(CommandLine, ExplainsItself) {
  EXPECT_EQ(run_outboxd({{"--version"}}).out, "outboxd " OUTBOXD_VERSION "\n");
  const Finished help = run_outboxd({{"--help"}});
  EXPECT_EQ(help.exit_code, 0);
  EXPECT_THAT(help.out, AllOf(HasSubstr("serve"), HasSubstr("send"), HasSubstr("Example")));
  EXPECT_THAT(run_outboxd({{"serve", "--help"}}).out, AllOf(HasSubstr("--to"), HasSubstr("OUTBOXD_DATA_DIR")));
}

TEST(CommandLine, WrongUsageExitsWithTwoAndNamesTheMistake) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{}, "serve"},
      {{"serv"}, "serv"},
      {{"dead", "lsit"}, "lsit"},
      {{"serve", "--prot", "1"}, "--prot"},
      {{"serve", "--to", "example.com"}, "--to"},
      {{"serve", "--config", "absent.toml"}, "absent.toml"},
      {{"send"}, "file"},
      {{"send", "-", "--topic", "a b"}, "--topic"}};
  for (const auto& [arguments, words] : cases) {
    const Finished run = run_outboxd({arguments});
    EXPECT_EQ(run.exit_code, 2) << words;
    EXPECT_THAT(run.out + run.err, HasSubstr(words));
  }
}

TEST(CommandLine, FlagsBeatVariablesInEveryCommand) {
  const Scratch other;
  const std::vector<std::string> variables{"OUTBOXD_DATA_DIR=" + other / "data", "OUTBOXD_TOKEN=wrong"};
  const AgentProcess agent("", {.environment = variables});
  EXPECT_FALSE(fs::exists(other / "data"));
  EXPECT_EQ(run_outboxd({{"status", "--data-dir", agent.data_dir, "--token", agent.token}, "", variables}).exit_code,
            0);
  EXPECT_EQ(run_outboxd({{"dead", "list", "default"}, "", {"OUTBOXD_DATA_DIR=" + agent.data_dir}}).exit_code, 0);
}

TEST(Serve, OneAgentOwnsADataDirectoryOrAPort) {
  const AgentProcess first;
  const Scratch other;
  EXPECT_THAT(failure_to_serve(first.data_dir), AllOf(HasSubstr(first.data_dir), HasSubstr("in use by another")));
  const auto taken = first.ingest_address.text();
  EXPECT_THAT(failure_to_serve(other / "data", taken), HasSubstr("cannot listen on " + taken));
  EXPECT_THAT(failure_to_serve(other / "data", "127.0.0.1:0", taken), HasSubstr("cannot listen on " + taken));
  EXPECT_EQ(first.command({"send", "-"}, "1").exit_code, 0);
}

TEST(Serve, ItsFilesAreForTheOwnerAlone) {
  const AgentProcess agent;
  ASSERT_EQ(agent.post("/ingest", "1").status, 202);
  EXPECT_EQ(fs::status(agent.data_dir).permissions(), fs::perms::owner_all);
  for (const auto* name : {"outbox.db", "outbox.db-wal", "admin.token"}) {
    EXPECT_EQ(fs::status(fs::path(agent.data_dir) / name).permissions(), fs::perms(0600)) << name;
  }
}

TEST(Serve, ADataDirectoryThatCannotBeWrittenStopsTheStart) {
  AgentProcess agent;
  ASSERT_EQ(agent.post("/ingest", "1").status, 202);
  agent.kill();
  for (const auto& path : {agent.data_dir, agent.data_dir + "/outbox.db", agent.data_dir + "/outbox.db-wal"}) {
    fs::permissions(path, fs::perms::owner_write, fs::perm_options::remove);
    EXPECT_THAT(failure_to_serve(agent.data_dir), AllOf(HasSubstr(path), HasSubstr("Permission denied")));
    fs::permissions(path, fs::perms::owner_write, fs::perm_options::add);
  }
  for (const auto& path : {agent.config_file, agent.config_file + "/data"}) {
    EXPECT_THAT(failure_to_serve(path), AllOf(HasSubstr(path), HasSubstr("Not a directory")));
  }
  agent.start();
  EXPECT_EQ(agent.count("pending"), 1);
}

TEST(Serve, ANewerOrForeignDatabaseIsRefusedUntouched) {
  AgentProcess agent;
  ASSERT_EQ(agent.stop(), 0);
  const auto database = agent.data_dir + "/outbox.db";
  const auto expect_refusal = [&](const std::string& words) {
    const auto before = read_file(database);
    EXPECT_THAT(failure_to_serve(agent.data_dir), AllOf(HasSubstr(database), HasSubstr(words)));
    EXPECT_TRUE(read_file(database) == before) << words;
  };
  run_sql(database, "PRAGMA user_version = 1000");
  expect_refusal("newer outboxd");
  fs::remove(database);
  run_sql(database, "CREATE TABLE customers(name)");
  expect_refusal("another program");
}

TEST(Serve, TheAdminApiNeedsItsTokenWhichLasts) {
  AgentProcess agent;
  const auto call = [&](std::string_view target, const Headers& headers = {}) {
    return Wire(agent.admin_address).round_trip(format_request("GET", target, "", headers)).outcome();
  };
  const auto generated = agent.token;
  EXPECT_GE(generated.size(), 32);
  EXPECT_NE(AgentProcess().token, generated);
  for (const auto* open : {"/metrics", "/health", "/ready"}) EXPECT_THAT(call(open), testing::StartsWith("200"));
  EXPECT_EQ(call("/v1/status"), "401 unauthorized");
  EXPECT_EQ(call("/v1/status", {{"Origin", "https://example.com"}}), "403 forbidden");
  for (const auto& wrong : {std::string("Bearer"), generated, "Basic " + generated, "Bearer " + generated + '0'}) {
    EXPECT_EQ(call("/v1/status", {{"Authorization", wrong}}), "401 unauthorized");
  }
  agent.kill();
  agent.start();
  EXPECT_EQ(call("/v1/status", {{"Authorization", "bearer " + generated}}), "200");

  ASSERT_EQ(agent.stop(), 0);
  agent.start("admin.token = 'chosen'");
  EXPECT_EQ(call("/v1/status", {{"Authorization", "Bearer " + generated}}), "401 unauthorized");
  EXPECT_EQ(agent.command({"status", "--config", agent.config_file}).exit_code, 0);
}

TEST(Serve, LogsAreJsonLinesWithoutPayloadsOrSecrets) {
  // Receivers often quote what they turn down.
  const Receiver receiver([](const Received& request) { return Reply{.status = 400, .body = request.body}; });
  AgentProcess agent(fmt::format(R"(log_level = 'debug'
sinks.default = {{type = 'http', url = '{0}', headers = {{Authorization = 'SECRET'}}}}
sinks.pulled.type = 'pull')",
                                 receiver.url("/SECRET?key=SECRET").insert(7, "user:SECRET@")));
  agent.post("/ingest/t?key=SECRET", R"({"card":"SECRET"})", {{"Idempotency-Key", "SECRET"}});
  agent.post("/ingest", "{SECRET");
  agent.get("/\"\\\xFF");
  agent.process->signal(SIGHUP);
  ASSERT_TRUE(eventually([&] { return agent.count("dead") == 1; }));
  ASSERT_EQ(agent.stop(), 0);
  EXPECT_THAT(agent.log(),
              AllOf(HasSubstr("POST /ingest/t 202"), Not(HasSubstr("SECRET")), Not(HasSubstr(agent.token))));
  for (const auto& line : lines_of(agent.log())) {
    EXPECT_TRUE(parse_time(Json(line)["time"].text())) << line;
    EXPECT_THAT(Json(line)["level"].text(), testing::AnyOf("debug", "info", "warning", "error"));
  }
}

TEST(Status, PrintsATableOrTheJson) {
  AgentProcess agent;
  ASSERT_EQ(agent.post_lines("/ingest", "1\n2\n3").status, 202);
  EXPECT_THAT(agent.command({"status"}).out, AllOf(HasSubstr("storage: ok"), ContainsRegex("default +ok +3 +0")));
  const auto url = agent.admin_address.local_url();
  const Finished remote = run_outboxd({{"status", "--json", "--url", url, "--token", agent.token}});
  EXPECT_EQ(Json(remote.out)["sinks"]["default"]["pending"].integer(), 3);
  const Finished wrong_token = run_outboxd({{"status", "--url", url, "--token", "wrong"}});
  EXPECT_EQ(wrong_token.exit_code, 1);
  EXPECT_THAT(wrong_token.err, HasSubstr("admin token"));

  ASSERT_EQ(agent.stop(), 0);
  const Finished stopped = agent.command({"status"});
  EXPECT_EQ(stopped.exit_code, 1);
  EXPECT_THAT(stopped.err, HasSubstr("no agent is running on " + agent.data_dir));
}

TEST(Status, NeedsNoneOfTheSinksSecrets) {
  const AgentProcess agent("sinks.s = {type = 'file', path = '${OUT}'}", {.environment = {"OUT=out.jsonl"}});
  const Finished run = agent.command({"status", "--config", agent.config_file});
  EXPECT_EQ(run.exit_code, 0) << run.err;
}

}  // namespace
}  // namespace outbox::test
