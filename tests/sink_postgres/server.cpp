#include "sink_postgres/server.hpp"

#include <csignal>

#include <fmt/format.h>
#include <libpq-fe.h>
#include <netinet/in.h>
#include <pwd.h>

#include "support/wait.hpp"

namespace outbox::test {
namespace {

namespace fs = std::filesystem;

// The newest version's, where Debian puts them.
fs::path programs() {
  fs::path newest;
  for (const auto& version : fs::directory_iterator("/usr/lib/postgresql")) {
    if (fs::exists(version.path() / "bin/initdb")) newest = std::max(newest, version.path());
  }
  return newest / "bin";
}

// PostgreSQL refuses to run as root.
const passwd* stand_in() { return geteuid() == 0 ? getpwnam("nobody") : nullptr; }

void hand_over(const fs::path& folder) {
  const passwd* user = stand_in();
  if (!user) return;
  loadgen::checked(chown(folder.c_str(), user->pw_uid, user->pw_gid), "chown");
  for (const auto& entry : fs::recursive_directory_iterator(folder))
    loadgen::checked(chown(entry.path().c_str(), user->pw_uid, user->pw_gid), "chown");
}

std::vector<std::string> unprivileged(std::vector<std::string> command) {
  std::vector<std::string> wrapper{"/usr/bin/setpriv", "--pdeathsig=QUIT"};
  if (const passwd* user = stand_in()) {
    wrapper.insert(wrapper.end(), {fmt::format("--reuid={}", user->pw_uid), fmt::format("--regid={}", user->pw_gid),
                                   "--clear-groups"});
  }
  command.insert(command.begin(), wrapper.begin(), wrapper.end());
  return command;
}

void run(const Scratch& scratch, std::vector<std::string> command) {
  loadgen::Process process(unprivileged(std::move(command)), scratch / "tool.log");
  if (!eventually([&] { return !process.running(); }) || !process.succeeded())
    throw std::runtime_error(scratch.read("tool.log"));
}

// Copying a cluster is far quicker than initdb, so the first test to need one leaves it in the build folder.
fs::path cluster_template() {
  fs::path kept = fs::path(CLUSTER_TEMPLATES) / ("cluster-" + programs().parent_path().filename().string());
  if (fs::exists(kept)) return kept;
  const Scratch scratch;
  scratch.write("password", PostgresServer::password);
  hand_over(scratch.path());
  run(scratch, {programs() / "initdb", "--pgdata", scratch / "data", "--username=postgres", "--pwfile",
                scratch / "password", "--auth-local=trust", "--auth-host=scram-sha-256", "--encoding=UTF8",
                "--no-locale", "--no-sync", "--wal-segsize=1"});
  // The files of template0 and template1: two thirds of the cluster, and never opened.
  for (const auto* database : {"data/base/1", "data/base/4"}) fs::remove_all(scratch / database);
  const loadgen::ScratchDirectory staging(CLUSTER_TEMPLATES);
  fs::copy(scratch / "data", staging.path() / "data", fs::copy_options::recursive);
  std::error_code another_test_was_first;
  fs::rename(staging.path() / "data", kept, another_test_was_first);
  return kept;
}

std::uint16_t free_port() {
  const loadgen::Descriptor holder(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  loadgen::checked(bind(holder.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
  getsockname(holder.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

}  // namespace

PostgresServer::PostgresServer() {
  fs::copy(cluster_template(), scratch / "data", fs::copy_options::recursive);
  fs::permissions(scratch / "data", fs::perms::owner_all);
  hand_over(scratch.path());
  // Another test may take the port first.
  for (int tries = 0; tries < 3; ++tries) {
    port = free_port();
    if (try_to_start()) return;
  }
  throw std::runtime_error(scratch.read("server.log"));
}

void PostgresServer::start() {
  if (!try_to_start()) throw std::runtime_error(scratch.read("server.log"));
}

bool PostgresServer::try_to_start() {
  std::vector<std::string> command{programs() / "postgres",
                                   "-D",
                                   scratch / "data",
                                   "-k",
                                   scratch.path(),
                                   "-h",
                                   "127.0.0.1",
                                   "-p",
                                   std::to_string(port),
                                   "--shared_buffers=8MB",
                                   "--max_connections=30",
                                   "--autovacuum=off"};
  process_.emplace(unprivileged(std::move(command)), scratch / "server.log");
  const auto is_ready = [&] { return scratch.read("data/postmaster.pid").find("\nready") != std::string::npos; };
  if (!eventually([&] { return is_ready() || !process_->running(); }) || !process_->running()) return false;
  const auto local = fmt::format("host='{}' port={} user=postgres dbname=postgres", scratch.path().native(), port);
  session_.reset(PQconnectdb(local.c_str()), PQfinish);
  return PQstatus(session_.get()) == CONNECTION_OK;
}

void PostgresServer::crash() {
  session_.reset();
  if (!process_->running()) return;
  // Unlike SIGKILL, this lets it remove its shared memory.
  if (const pid_t pid = std::atoi(scratch.read("data/postmaster.pid").c_str()); pid > 0) kill(pid, SIGQUIT);
  std::ignore = eventually([&] { return !process_->running(); });
}

std::string PostgresServer::enable_tls() {
  run(scratch, {"/usr/bin/openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", scratch / "data/server.key",
                "-out", scratch / "data/server.crt"});
  query("ALTER SYSTEM SET ssl = on");
  query("SELECT pg_reload_conf()");
  return scratch / "data/server.crt";
}

std::string PostgresServer::url(std::uint16_t through_port, std::string_view user) const {
  return fmt::format("postgresql://{}:{}@127.0.0.1:{}/postgres?gssencmode=disable", user, password,
                     through_port != 0 ? through_port : port);
}

std::vector<std::string> PostgresServer::query(const std::string& sql) {
  const std::unique_ptr<PGresult, void (*)(PGresult*)> result(PQexec(session_.get(), sql.c_str()), PQclear);
  const auto status = PQresultStatus(result.get());
  if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) throw std::runtime_error(PQerrorMessage(session_.get()));
  std::vector<std::string> rows(PQntuples(result.get()));
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    for (int field = 0; field < PQnfields(result.get()); ++field)
      (rows[row] += field == 0 ? "" : "|") += PQgetvalue(result.get(), row, field);
  }
  return rows;
}

}  // namespace outbox::test
