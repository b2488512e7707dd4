#include "sink_postgres/fixture.hpp"

namespace outbox::test {
namespace {

using testing::Not;

constexpr std::string_view latest_values =
    "mode = 'columns'\ntable = 't'\ncolumns = ['k', 'v']\nconflict = ['k']\nupdate = ['v']\n";

TEST_F(Postgres, JsonCreatesItsTableAndFillsEveryColumn) {
  start_agent("table = 'events'");
  EXPECT_EQ(probe().exit_code, 0);
  EXPECT_THAT(server.query("SELECT to_regclass('events')"), ElementsAre("")) << "a probe creates nothing";
  const auto id = agent->post("/ingest/readings", R"({"big":123456789012345678901234567890,"é":"\ud83d\ude00"})").id();
  agent->post("/ingest", "plain words", {{"Content-Type", "text/plain"}});
  ASSERT_TRUE(settles(1, 1));
  EXPECT_THAT(server.query("SELECT id, topic, payload FROM events"),
              ElementsAre(id + R"(|readings|{"é": "😀", "big": 123456789012345678901234567890})"));
  EXPECT_THAT(server.query("SELECT received_at = '" + agent->message(id)["received_at"].text() + "' FROM events"),
              ElementsAre("t"));
  EXPECT_THAT(reasons_of_death(), ElementsAre(HasSubstr("only JSON")));

  server.query("TRUNCATE events; ALTER TABLE events ALTER payload TYPE json");
  const std::string exact = R"({ "b":1.0, "a":"\u0000", "b":2 })";
  agent->post("/ingest", exact);
  ASSERT_TRUE(settles(2, 1));
  EXPECT_THAT(server.query("SELECT payload FROM events"), ElementsAre(exact));
}

TEST_F(Postgres, BadRowsDieAloneAndADroppedTableKillsNothing) {
  const std::string create = R"(CREATE TABLE t (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), topic text,
    received_at timestamptz, payload jsonb, n int, CHECK (n >= 0 AND payload->'n' <> '-1')))";
  for (const auto* keys : {"table = 't'", "mode = 'columns'\ntable = 't'\ncolumns = ['n', 'topic']"}) {
    SCOPED_TRACE(keys);
    server.query(create);
    start_agent(keys);
    Texts payloads;
    for (int n = 0; n < 100; ++n) payloads.push_back(fmt::format(R"({{"n":{}}})", n));
    payloads[17] = R"({"n":17,"topic":"private\u0000"})";
    payloads[64] = R"({"n":-1,"topic":"private"})";
    post_together(payloads);
    ASSERT_TRUE(settles(98, 2));
    EXPECT_THAT(server.query("SELECT count(*) FROM t"), ElementsAre("98"));
    EXPECT_THAT(reasons_of_death(), UnorderedElementsAre(HasSubstr("\\u0000 cannot be converted to text"),
                                                         HasSubstr("violates check constraint")));
    EXPECT_THAT(agent->log(), Not(HasSubstr("private")));

    server.query("DROP TABLE t");
    post_together(Texts(10, R"({"n":1})"));
    ASSERT_TRUE(circuit_opens(*agent));
    EXPECT_THAT(last_error(*agent), HasSubstr("the table t does not exist"));
    server.query(create);
    EXPECT_TRUE(settles(108, 2));
    server.query("DROP TABLE t");
  }
}

TEST_F(Postgres, ColumnsTakeTheirTypesAndDefaults) {
  server.query(R"(CREATE DOMAIN label AS text NOT NULL;
    CREATE TABLE point (id serial, unit label DEFAULT 'C', v numeric DEFAULT 7, tags text[], extra jsonb, code varchar(2)))");
  start_agent("mode = 'columns'\ntable = 'point'\ncolumns = ['unit', 'v', 'tags', 'extra', 'code']");
  post_together({R"({"unit":"F","v":1.50,"tags":["a","b c"],"extra":{"x":[1]},"ignored":"\u0000"})",
                 R"({"v":null,"extra":"word"})", R"({"\u0076":"2"})", R"({"other":1})", R"({"v":"many"})",
                 R"({"code":"abc"})", "[1]"});
  ASSERT_TRUE(settles(4, 3));
  EXPECT_THAT(server.query("SELECT unit, v, tags, extra FROM point"),
              UnorderedElementsAre(R"(F|1.50|{a,"b c"}|{"x": [1]})", R"(C|||"word")", "C|2||", "C|7||"));
  EXPECT_THAT(reasons_of_death(), UnorderedElementsAre(HasSubstr("invalid input syntax"), HasSubstr("too long"),
                                                       HasSubstr("only JSON objects")));
}

TEST_F(Postgres, RepeatsOfAKeyInOneBatchActAsIfWrittenOneByOne) {
  server.query(
      "CREATE TABLE t (k int PRIMARY KEY, first text, v int DEFAULT 0, txid xid8 DEFAULT pg_current_xact_id())");
  start_agent("mode = 'columns'\ntable = 't'\ncolumns = ['k', 'first', 'v']\nconflict = ['k']\nupdate = ['v']");
  Texts payloads{R"({"k":2,"first":"x","v":5})", R"({"k":2,"first":"y"})"};
  for (int v = 1; v <= 50; ++v) payloads.push_back(fmt::format(R"({{"k":1,"first":"{0}","v":{0}}})", v));
  post_together(payloads);
  ASSERT_TRUE(settles(52));
  EXPECT_THAT(server.query("SELECT k, first, v FROM t ORDER BY k"), ElementsAre("1|1|50", "2|x|0"));
  EXPECT_THAT(server.query("SELECT count(DISTINCT txid) FROM t"), ElementsAre("1"));

  // Only the server knows that these are one key.
  post_together({R"({"k":"03","v":1})", R"({"k":3,"v":2})", R"({"k":"+3","v":3})"});
  ASSERT_TRUE(settles(55));
  EXPECT_THAT(server.query("SELECT v FROM t WHERE k = 3"), ElementsAre("3"));
}

TEST_F(Postgres, TheLaterAcceptedWinsWhateverTheOrderOfDelivery) {
  server.query("CREATE TABLE t (k text PRIMARY KEY, v int CONSTRAINT small CHECK (v < 100))");
  start_agent(std::string(latest_values) + "batch = { max_messages = 1 }\nconcurrency = 1");
  agent->admin_post("/v1/sinks/default/pause");
  agent->post("/ingest", R"({"k":"overtaken","v":1})");
  agent->post("/ingest", R"({"k":"overtaken","v":2})", {{"Outbox-Priority", "1"}});
  agent->post("/ingest", R"({"k":"requeued","v":100})");
  agent->post("/ingest", R"({"k":"restarted","v":1})");
  agent->admin_post("/v1/sinks/default/resume");
  ASSERT_TRUE(settles(3, 1));

  agent->stop();
  agent->start();
  agent->post_lines("/ingest", "{\"k\":\"requeued\",\"v\":2}\n{\"k\":\"restarted\",\"v\":2}");
  ASSERT_TRUE(settles(5, 1));
  server.query("ALTER TABLE t DROP CONSTRAINT small");
  agent->admin_post("/v1/sinks/default/dead/requeue", R"({"all":true})");
  ASSERT_TRUE(settles(6));
  EXPECT_THAT(server.query("TABLE t"), UnorderedElementsAre("overtaken|2", "requeued|2", "restarted|2"));

  // A new store counts its positions from the start again.
  start_agent(latest_values);
  agent->post("/ingest", R"({"k":"restarted","v":3})");
  ASSERT_TRUE(settles(1));
  EXPECT_THAT(server.query("SELECT v FROM t WHERE k = 'restarted'"), ElementsAre("3"));
}

TEST_F(Postgres, TheLaterAcceptedWinsAmongConcurrentBatches) {
  server.query("CREATE TABLE t (k int PRIMARY KEY, v int); ALTER ROLE postgres SET deadlock_timeout = '20ms'");
  start_agent(std::string(latest_values) + "batch = { max_messages = 7 }\nconnections = 4");
  Texts payloads;
  for (int v = 0; v < 300; ++v) payloads.push_back(fmt::format(R"({{"k":{},"v":{}}})", v % 3, v));
  post_together(payloads);
  ASSERT_TRUE(settles(300));
  EXPECT_THAT(server.query("TABLE t"), UnorderedElementsAre("0|297", "1|298", "2|299"));
}

TEST_F(Postgres, ARoleThatMayCreateNothingWaitsForItsLedger) {
  server.query(fmt::format("CREATE TABLE t (k int PRIMARY KEY, v int); CREATE USER app PASSWORD '{}'",
                           PostgresServer::password));
  start_agent(latest_values, "app");
  post_together({R"({"k":1,"v":1})", R"({"k":1,"v":2})"});
  ASSERT_TRUE(reports("may not create the table outbox_ledger"));
  server.query(
      "CREATE TABLE outbox_ledger (entry bytea PRIMARY KEY, run bigint NOT NULL, position bigint NOT NULL, "
      "received_at timestamptz NOT NULL); GRANT SELECT, INSERT, UPDATE ON outbox_ledger TO app");
  ASSERT_TRUE(reports("permission denied for table t"));
  EXPECT_THAT(probe().out, HasSubstr("no permission to insert"));
  server.query("GRANT SELECT, INSERT, UPDATE ON t TO app");
  ASSERT_TRUE(settles(2));
  EXPECT_THAT(server.query("TABLE t"), ElementsAre("1|2"));
}

class PostgresPlan : public Postgres {
 protected:
  PostgresPlan() {
    server.query(R"(CREATE TABLE orders (id int PRIMARY KEY, state text);
                    CREATE TABLE items (owner int REFERENCES orders DEFERRABLE INITIALLY DEFERRED, amount float8 CHECK (amount > 0));
                    CREATE TABLE kinds (b boolean, t timestamptz, u uuid, j jsonb))");
    start_agent(R"(mode = "plan"
      tables = [{ name = "orders", columns = { id = "integer", state = "text" }, conflict = ["id"], update = ["state"] },
                { name = "items", columns = { owner = "integer", amount = "float" } },
                { name = "kinds", columns = { b = "boolean", t = "timestamptz", u = "uuid", j = "json" } }])");
  }

  static std::string plan(std::string_view writes) {
    return fmt::format(R"({{"version":1,"eventId":"e","writes":{{{}}}}})", writes);
  }
  static std::string order(int id, int owner, double amount) {
    return plan(
        fmt::format(R"("items":[{{"owner":{},"amount":{}}}],"orders":[{{"id":{},"state":"new"}}])", owner, amount, id));
  }
};

TEST_F(PostgresPlan, IsAllOrNothingAcrossTables) {
  // The second fails at its last table, and the fourth only at the commit.
  post_together({order(1, 1, 1.5), order(2, 2, -1), order(3, 3, 2), order(4, 99, 1),
                 plan(R"("orders":[{"id":1,"state":"paid"},{"id":1,"state":"sent"}])")});
  ASSERT_TRUE(settles(3, 2));
  EXPECT_THAT(server.query("TABLE orders"), UnorderedElementsAre("1|sent", "3|new"));
  EXPECT_THAT(server.query("TABLE items"), UnorderedElementsAre("1|1.5", "3|2"));
  EXPECT_THAT(reasons_of_death(), UnorderedElementsAre(HasSubstr("23514"), HasSubstr("23503")));
}

TEST_F(PostgresPlan, AnInvalidOneDiesAloneAndTheRestCommitTogether) {
  const auto kinds = [](std::string_view b, std::string_view t, std::string_view u) {
    return plan(fmt::format(R"("kinds":[{{"b":{},"t":{},"u":{},"j":{{"a":[1]}}}}])", b, t, u));
  };
  const std::vector<std::pair<std::string, std::string>> invalid{
      {R"({"version":2,"eventId":"e","writes":{}})", "version is not 1"},
      {R"({"version":1,"eventId":"e"})", "'writes' is not an object"},
      {plan(R"("orders":[{"id":7,"state":"x"}],"orders; DROP TABLE items":[])"), "unknown table"},
      {plan(R"("orders":{})"), "are not an array"},
      {plan(R"("orders":[1])"), "row 1 of 'orders' is not an object"},
      {plan(R"("orders":[{"id":7,"state":"x","role":"admin"}])"), "unknown column 'role'"},
      {plan(R"("orders":[{"id":7,"state":"x"},{"id":8}])"), "row 2 of 'orders' lacks the column 'state'"},
      {plan(R"("orders":[{"id":7.5,"state":"x"}])"), "type integer"},
      {plan(R"("orders":[{"id":7,"state":7}])"), "type text"},
      {plan(R"("items":[{"owner":1,"amount":"1"}])"), "type float"},
      {kinds("1", "null", "null"), "type boolean"},
      {kinds("null", R"("now")", "null"), "type timestamptz"},
      {kinds("null", "null", R"("1234")"), "type uuid"}};
  Texts payloads{order(1, 1, 1)};
  std::vector<testing::Matcher<std::string>> reasons;
  for (const auto& [payload, reason] : invalid) {
    payloads.push_back(payload);
    reasons.emplace_back(HasSubstr(reason));
  }
  payloads.push_back(
      kinds("true", R"("2026-07-01T14:00:00.123456+02:00")", R"("A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11")"));
  post_together(payloads);
  ASSERT_TRUE(settles(2, std::ssize(invalid)));
  EXPECT_THAT(reasons_of_death(), testing::UnorderedElementsAreArray(reasons));
  EXPECT_THAT(
      server.query("SELECT id, b, t AT TIME ZONE 'UTC', u, j FROM orders JOIN kinds ON orders.xmin = kinds.xmin"),
      ElementsAre(R"(1|t|2026-07-01 12:00:00.123456|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|{"a": [1]})"));
  EXPECT_THAT(server.query("SELECT id FROM orders"), ElementsAre("1"));
}

TEST_F(PostgresPlan, AMissingTableHoldsOnlyThePlansThatNeedIt) {
  server.query("ALTER TABLE items RENAME TO away");
  agent->post("/ingest", order(1, 1, 1));
  ASSERT_TRUE(reports("the table items does not exist"));
  agent->post("/ingest", plan(R"("orders":[{"id":2,"state":"new"}])"));
  ASSERT_TRUE(settles(1));
  EXPECT_THAT(server.query("SELECT id FROM orders"), ElementsAre("2"));
  server.query("ALTER TABLE away RENAME TO items");
  EXPECT_TRUE(settles(2));
}

TEST_F(Postgres, HostileNamesAndValuesStayText) {
  server.query(R"sql(CREATE TABLE bystander (); CREATE SCHEMA "My ""Schema";
    CREATE TABLE "My ""Schema"."t""; DROP TABLE bystander; --" ("k"") {0} $1" text PRIMARY KEY, "v'\ --" text))sql");
  const std::string table = R"('My "Schema.t"; DROP TABLE bystander; --')";
  const std::string key = R"x("k\") {0} $1")x";
  const std::string value = R"("v'\\ --")";
  const auto row = [&](std::string_view name) {
    return fmt::format(R"x({{{}:"{}",{}:"'); DROP TABLE bystander; -- \\ \" $2 {{}}"}})x", key, name, value);
  };

  start_agent(fmt::format("mode = 'columns'\ntable = {0}\ncolumns = [{1}, {2}]\nconflict = [{1}]\nupdate = [{2}]",
                          table, key, value));
  agent->post("/ingest", row("columns"));
  ASSERT_TRUE(settles(1));

  start_agent(fmt::format("mode = 'plan'\ntables = [{{ name = {}, columns = {{ {} = 'text', {} = 'text' }} }}]", table,
                          key, value));
  agent->post("/ingest",
              R"({"version":1,"writes":{"My \"Schema.t\"; DROP TABLE bystander; --":[)" + row("plan") + "]}}");
  ASSERT_TRUE(settles(1));

  start_agent(R"(table = 'j" (); DROP TABLE bystander; --')");
  agent->post("/ingest", row("json"));
  ASSERT_TRUE(settles(1));

  const std::string text = R"x('); DROP TABLE bystander; -- \ " $2 {})x";
  EXPECT_THAT(server.query(R"(TABLE "My ""Schema"."t""; DROP TABLE bystander; --")"),
              UnorderedElementsAre("columns|" + text, "plan|" + text));
  EXPECT_THAT(server.query(R"(SELECT payload->>'v''\ --' FROM "j"" (); DROP TABLE bystander; --")"), ElementsAre(text));
  EXPECT_THAT(server.query("TABLE bystander"), IsEmpty());
}

}  // namespace
}  // namespace outbox::test
