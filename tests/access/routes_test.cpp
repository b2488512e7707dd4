#include "admin/routes.hpp"

#include "access/common.hpp"
#include "ingest/service.hpp"

namespace outbox::test {
namespace {

enum class Opener { anyone, producer, worker, operator_only };
using Rows = std::map<std::string, Opener>;

const Rows ingest_rows{
    {"GET /health", Opener::anyone},
    {"GET /ready", Opener::anyone},
    {"POST /ingest", Opener::producer},
    {"POST /ingest/*", Opener::producer},
};

const Rows admin_rows{
    {"GET /", Opener::anyone},
    {"GET /health", Opener::anyone},
    {"GET /ready", Opener::anyone},
    {"GET /metrics", Opener::anyone},
    {"POST /v1/sinks/*/claim", Opener::worker},
    {"POST /v1/sinks/*/extend", Opener::worker},
    {"POST /v1/sinks/*/settle", Opener::worker},
    {"GET /v1/status", Opener::operator_only},
    {"GET /v1/messages/*", Opener::operator_only},
    {"GET /v1/sinks/*/messages", Opener::operator_only},
    {"GET /v1/sinks/*/dead", Opener::operator_only},
    {"POST /v1/sinks/*/dead/requeue", Opener::operator_only},
    {"POST /v1/sinks/*/dead/delete", Opener::operator_only},
    {"POST /v1/sinks/*/pause", Opener::operator_only},
    {"POST /v1/sinks/*/resume", Opener::operator_only},
    {"POST /v1/sinks/*/retry-now", Opener::operator_only},
    {"POST /v1/sinks/*/replay", Opener::operator_only},
    {"POST /v1/sinks/*/move", Opener::operator_only},
    {"POST /v1/sinks/*/discard", Opener::operator_only},
    {"POST /v1/purge", Opener::operator_only},
    {"POST /v1/maintain", Opener::operator_only},
    {"POST /v1/verify", Opener::operator_only},
    {"POST /v1/backup", Opener::operator_only},
    {"POST /v1/reload", Opener::operator_only},
    {"POST /v1/drain", Opener::operator_only},
};

struct Credential {
  std::string header;  // the value of Authorization
  std::vector<Opener> opens;
};

std::string basic(std::string_view login) {
  std::string header = "Basic ";
  append_base64(header, login);
  return header;
}

const std::vector<Credential> credentials{
    {"", {}},
    {"Bearer wrong-token", {}},
    {"Bearer", {}},
    {"Bearer ingest-toke", {}},
    {"Bearer admin-token-", {}},
    {"Bearer ADMIN-TOKEN", {}},
    {"admin-token", {}},
    {"Basic !", {}},
    {basic("ingest-token:"), {}},
    {basic("anyone:admin-token"), {}},
    {"Bearer other-pull-token", {}},
    {"Bearer ingest-token", {Opener::producer}},
    {"bEARER   second:token", {Opener::producer}},
    {basic("anyone:ingest-token"), {Opener::producer}},
    {basic(":second:token"), {Opener::producer}},
    {"Bearer pull-token", {Opener::worker}},
    {"Bearer admin-token", {Opener::worker, Opener::operator_only}},
};

class Routes : public testing::Test {
 protected:
  static void try_each(const http::Address& listener, std::span<const http::Endpoint> endpoints, const Rows& rows) {
    for (const auto& [method, path] : endpoints) {
      const auto row = rows.find(fmt::format("{} {}", method, path));
      ASSERT_NE(row, rows.end()) << "add a row for " << method << ' ' << path;
      std::string target(path);
      if (const auto star = target.find('*'); star != std::string::npos) target.replace(star, 1, "jobs");
      for (const Credential& credential : credentials) {
        for (const bool is_from_page : {false, true})
          try_one(listener, method, target, row->second, credential, is_from_page);
      }
    }
  }

  static void try_one(const http::Address& listener, std::string_view method, const std::string& target, Opener opener,
                      const Credential& credential, bool is_from_page) {
    SCOPED_TRACE(fmt::format("{} {} with '{}', Origin: {}", method, target, credential.header, is_from_page));
    Headers headers;
    if (!credential.header.empty()) headers.emplace_back("Authorization", credential.header);
    if (is_from_page) headers.emplace_back("Origin", "https://example.com");
    // No admin call takes this body, so one that is let in changes nothing.
    const Response reply =
        Wire(listener).round_trip(format_request(method, target, method == "POST" ? reading : "", headers));
    if (opener == Opener::anyone) {
      EXPECT_EQ(reply.status, 200);
    } else if (std::ranges::count(credential.opens, opener) != 0) {
      EXPECT_THAT(reply.status,
                  testing::AnyOfArray(opener == Opener::producer ? std::vector{202} : std::vector{200, 400, 404}));
    } else {
      EXPECT_EQ(reply.outcome(), is_from_page && credential.header.empty() ? "403 forbidden" : "401 unauthorized");
    }
  }

  const AgentProcess agent{R"(ingest.tokens = ['ingest-token', 'second:token']
admin.token = 'admin-token'
sinks.jobs = { type = 'pull', tokens = ['pull-token'] }
sinks.other = { type = 'pull', tokens = ['other-pull-token'] })"};
};

TEST_F(Routes, OfTheIngestListenerOpenOnlyToTheirCredentials) {
  try_each(agent.ingest_address, ingest::endpoints, ingest_rows);
}

TEST_F(Routes, OfTheAdminListenerOpenOnlyToTheirCredentials) {
  std::vector<http::Endpoint> endpoints;
  endpoints.reserve(admin::open_paths.size() + admin::routes().size());
  for (const std::string_view path : admin::open_paths) endpoints.push_back({"GET", path});
  for (const admin::Route& route : admin::routes()) endpoints.push_back({route.method, route.path});
  try_each(agent.admin_address, endpoints, admin_rows);
}

TEST_F(Routes, AStrangerIsRefusedBeforeItsBodyIsSent) {
  for (const auto& [listener, path] :
       {std::pair{agent.ingest_address, "/ingest"}, {agent.admin_address, "/v1/sinks/jobs/settle"}}) {
    const Response reply = Wire(listener).round_trip(
        fmt::format("POST {} HTTP/1.1\r\nContent-Length: 1000000\r\nExpect: 100-continue\r\n\r\n", path));
    EXPECT_EQ(reply.outcome(), "401 unauthorized");
    EXPECT_EQ(reply.header("WWW-Authenticate"), "Bearer");
  }
  EXPECT_THAT(agent.post("/ingest", reading).headers,
              testing::Contains(testing::Pair("WWW-Authenticate", "Basic realm=\"outboxd\"")));
}

TEST(Tokens, VariablesBeatTheFile) {
  AgentProcess agent("ingest.tokens = ['filed']\nadmin.token = 'filed'",
                     {.environment = {"OUTBOXD_INGEST_TOKEN=for-ingest\n", "OUTBOXD_ADMIN_TOKEN=for-admin"}});
  EXPECT_EQ(agent.post("/ingest", reading, bearer("filed")).status, 401);
  EXPECT_EQ(agent.post("/ingest", reading, bearer("for-ingest")).status, 202);
  agent.token = "filed";
  EXPECT_EQ(agent.admin_get("/v1/status").status, 401);
  agent.token = "for-admin";
  EXPECT_EQ(agent.count("pending"), 1);
}

TEST(Tokens, WithNoneConfiguredNoHeaderLetsAWebPageIn) {
  const AgentProcess agent;
  EXPECT_EQ(agent.post("/ingest", reading, {{"Origin", "null"}, {"Authorization", "Bearer any"}}).status, 403);
}

TEST(Tokens, ListeningBeyondLoopbackNeedsCredentials) {
  const Identity server, client;
  const std::string open = "[ingest]\nlisten = '0.0.0.0:1'\n";
  for (const auto& rest : Texts{"", "tokens = []", "tokens = ['']", "tls = " + server.toml()})
    EXPECT_EQ(check(open + rest).exit_code, 2) << rest;
  EXPECT_EQ(check(open, {}, {"OUTBOXD_INGEST_TOKEN="}).exit_code, 2);
  EXPECT_EQ(check(open, {}, {"OUTBOXD_INGEST_TOKEN=t"}).exit_code, 0);
  EXPECT_EQ(check(open + "tokens = ['t']").exit_code, 0);
  EXPECT_EQ(check(open + "tls = " + server.toml(&client)).exit_code, 0);
}

}  // namespace
}  // namespace outbox::test
