#include "conformance/suite.hpp"
#include "sink_postgres/fixture.hpp"

namespace outbox::test {
namespace {

using Condition = Endpoint::Condition;
using testing::Not;

class PostgresEndpoint final : public Endpoint {
 public:
  // The server's own limit, 256 MiB, is more than the agent accepts, so the table sets one.
  PostgresEndpoint() {
    server_.query(R"(CREATE TABLE events (id uuid PRIMARY KEY, topic text, received_at timestamptz, arrival serial,
                                          payload jsonb CHECK (length(payload::text) < 50000)))");
  }

  std::string sink_toml() const override {
    return fmt::format("type = 'postgres'\nurl = '{}'\ntable = 'events'", server_.url(valve_.port()));
  }
  void set(Condition condition) override { valve_.set(condition); }
  Texts payloads() override { return server_.query("SELECT payload FROM events ORDER BY arrival"); }
  std::size_t oversize() const override { return 100'000; }

 private:
  PostgresServer server_;
  Valve valve_{server_.port};
};

INSTANTIATE_TEST_SUITE_P(Postgres, Conformance,
                         testing::Values(EndpointType{"postgres", std::make_unique<PostgresEndpoint>}), name_of_type);

// The commit happens, but its acknowledgement is lost.
TEST_F(Postgres, AddsNoSecondRowAfterAWithheldAcknowledgement) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"id uuid PRIMARY KEY, topic text, received_at timestamptz, payload jsonb", "table = 't'"},
      {"n int", "mode = 'columns'\ntable = 't'\ncolumns = ['n']"},
      {"id serial PRIMARY KEY, n int", "mode = 'columns'\ntable = 't'\ncolumns = ['id', 'n']\nconflict = ['id']"},
      {"n int", "mode = 'plan'\ntables = [{ name = 't', columns = { n = 'integer' } }]"}};
  for (const auto& [columns, keys] : cases) {
    SCOPED_TRACE(keys);
    server.query("CREATE TABLE t (" + columns + ")");
    start_agent(keys);
    const std::string payload = R"({"n":1,"version":1,"eventId":"e","writes":{"t":[{"n":1}]}})";
    post_together({payload});
    ASSERT_TRUE(settles(1));

    server.query("BEGIN; LOCK t");
    post_together({payload, payload});
    ASSERT_TRUE(eventually([&] { return !server.query("SELECT FROM pg_locks WHERE NOT granted").empty(); }));
    valve.set(Condition::mute);
    server.query("COMMIT");
    ASSERT_TRUE(eventually([&] { return server.query("SELECT FROM t").size() == 3; }));
    EXPECT_EQ(agent->count("delivered"), 1);

    valve.set(Condition::well);
    ASSERT_TRUE(settles(3));
    EXPECT_THAT(server.query("SELECT count(*) FROM t"), ElementsAre("3"));
    server.query("DROP TABLE t");
  }
}

TEST_F(Postgres, DeliveredRowsSurviveACrashOfAServerThatCommitsAsynchronously) {
  server.query("ALTER SYSTEM SET synchronous_commit = off");
  server.query("ALTER SYSTEM SET wal_writer_delay = '10s'");
  server.query("SELECT pg_reload_conf()");
  ASSERT_TRUE(eventually([&] { return server.query("SHOW synchronous_commit") == Texts{"off"}; }));
  server.query("CREATE TABLE t (n int PRIMARY KEY, setting text DEFAULT current_setting('synchronous_commit'))");
  start_agent("mode = 'columns'\ntable = 't'\ncolumns = ['n']\nconflict = ['n']");
  agent->post("/ingest", R"({"n":1})");
  ASSERT_TRUE(settles(1));
  server.crash();
  server.start();
  EXPECT_THAT(server.query("TABLE t"), ElementsAre("1|on"));

  agent->post("/ingest", R"({"n":2})");
  ASSERT_TRUE(settles(2));
  EXPECT_EQ(last_error(*agent), "null") << "a connection that closed while idle is no failure";
}

TEST_F(Postgres, OpensConnectionsOnDemandAndNoMoreThanItMay) {
  const auto sessions = [&] {
    return server
        .query("SELECT pg_stat_clear_snapshot(); SELECT FROM pg_stat_activity WHERE application_name = 'outboxd'")
        .size();
  };
  start_agent("table = 't'\nconnections = 2\nbatch = { max_messages = 1 }");
  EXPECT_EQ(sessions(), 0);
  agent->post("/ingest", "1");
  ASSERT_TRUE(settles(1));
  EXPECT_EQ(sessions(), 1);
  server.query("BEGIN; LOCK t");
  post_together(Texts(40, "2"));
  ASSERT_TRUE(eventually([&] { return sessions() == 2 && agent->count("leased") == 16; }));
  server.query("COMMIT");
  ASSERT_TRUE(settles(41));
  EXPECT_EQ(sessions(), 2);
}

TEST_F(Postgres, WaitsOutALockedTableAndAReadOnlyServer) {
  server.query("CREATE TABLE t (n int)");
  server.query("BEGIN; LOCK t");
  start_agent("mode = 'columns'\ntable = 't'\ncolumns = ['n']\ntimeout = '600ms'");
  agent->post("/ingest", R"({"n":1})");
  ASSERT_TRUE(reports("55P03"));
  server.query("ALTER ROLE postgres SET default_transaction_read_only = on");
  valve.set(Condition::down);
  server.query(
      "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = 'outboxd'; COMMIT");
  valve.set(Condition::well);
  ASSERT_TRUE(reports("25006"));
  EXPECT_THAT(probe().out, HasSubstr("read-only"));
  server.query("ALTER ROLE postgres RESET ALL");
  EXPECT_TRUE(settles(1));
}

TEST_F(Postgres, AHungServerDoesNotKeepTheAgentFromStopping) {
  EmbeddedAgent embedded(postgres_sink(server.url(valve.port()), "table = 't'\ntimeout = '1h'"));
  embedded.post("/ingest", "1");
  ASSERT_TRUE(reaches(embedded, "delivered", 1));
  valve.set(Condition::hung);
  embedded.post("/ingest", "2");
  ASSERT_TRUE(reaches(embedded, "leased", 1));
  embedded.stop();
  valve.set(Condition::well);
  embedded.start();
  EXPECT_TRUE(reaches(embedded, "delivered", 2));
}

TEST_F(Postgres, PassesOverASilentHostToTheNext) {
  valve.set(Condition::hung);
  agent.emplace(
      postgres_sink(fmt::format("host=127.0.0.1,127.0.0.1 port={},{} user=postgres password={} connect_timeout=1",
                                valve.port(), server.port, PostgresServer::password),
                    "table = 't'"));
  agent->post("/ingest", "1");
  EXPECT_TRUE(settles(1));
}

TEST_F(Postgres, UsesTlsAsTheUrlSays) {
  agent.emplace(postgres_sink(server.url() + "&sslmode=require", "table = 't'"));
  agent->post("/ingest", "1");
  ASSERT_TRUE(reports("server does not support SSL"));
  agent->stop();

  const auto verified = "&sslmode=verify-full&sslrootcert=" + server.enable_tls();
  agent->start(postgres_sink(server.url() + verified + "&host=other.invalid&hostaddr=127.0.0.1", "table = 't'"));
  ASSERT_TRUE(reports("does not match host name"));
  agent->stop();

  agent->start(postgres_sink(server.url() + verified, "table = 't'"));
  // More than the socket takes at once.
  agent->post("/ingest", '"' + std::string(8 << 20, 'x') + '"');
  ASSERT_TRUE(settles(2));
  EXPECT_THAT(server.query("SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) "
                           "WHERE application_name = 'outboxd'"),
              ElementsAre("t"));
}

TEST_F(Postgres, WaitsForARefusedLoginAndNeverShowsThePassword) {
  start_agent("table = 't'", "latecomer");
  agent->post("/ingest", "1");
  ASSERT_TRUE(reports("password authentication failed"));
  const Finished probed = probe();
  EXPECT_EQ(probed.exit_code, 1);
  EXPECT_THAT(agent->status().raw() + agent->log() + probed.out + probed.err, Not(HasSubstr(PostgresServer::password)));
  server.query(fmt::format("CREATE USER latecomer SUPERUSER PASSWORD '{}'", PostgresServer::password));
  EXPECT_TRUE(settles(1));
}

TEST(PostgresSettings, AFlawIsNamedWithoutThePassword) {
  const std::string good = "postgresql://me:hunter2@127.0.0.1/db";
  const std::string columns = "mode = 'columns'\ntable = 't'\n";
  const std::vector<std::array<std::string, 3>> cases{
      {"mysql://me:hunter2@127.0.0.1/db", "table = 't'", "url: must be a connection string"},
      {"postgresql://me:hunter2%zz@127.0.0.1/db", "table = 't'", "url: must be a connection string"},
      {"postgresql://me:a@hunter2@127.0.0.1/db", "table = 't'", "write '@' as %40"},
      {"postgresql://me:12/hunter2@127.0.0.1/db", "table = 't'", "write '@' as %40"},
      {good, "", "table: is required"},
      {good, "table = '" + std::string(64, 't') + "'", "1 to 63 bytes"},
      {good, "table = 't'\ncolumns = ['a']", R"(columns: belongs to mode = "columns")"},
      {good, columns + "conflict = ['a']", "columns: is required"},
      {good, columns + "columns = ['a', 'a']", "'a' is listed twice"},
      {good, columns + "columns = ['a']\nconflict = ['b']", "'b' is not one of the columns"},
      {good, columns + "columns = ['a']\nupdate = ['a']", "update: needs conflict"},
      {good, "mode = 'plan'\ntables = []", "tables: must be a list of one or more tables"},
      {good, "mode = 'plan'\ntables = [{ name = 't', columns = { a = 'int; --' } }]",
       "tables[0].columns: the type of 'a'"}};
  const Scratch scratch;
  for (const auto& [url, keys, complaint] : cases) {
    const Finished checked =
        run_outboxd({{"check", "--config", scratch.write("outboxd.toml", postgres_sink(url, keys))}});
    EXPECT_EQ(checked.exit_code, 2) << keys;
    EXPECT_THAT(checked.err, testing::AllOf(HasSubstr(complaint), Not(HasSubstr("hunter2"))));
  }
}

}  // namespace
}  // namespace outbox::test
