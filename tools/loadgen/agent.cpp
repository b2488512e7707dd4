#include "loadgen/agent.hpp"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <stdexcept>

#include <fmt/core.h>
#include <sys/stat.h>

#include "loadgen/connection.hpp"
#include "loadgen/http.hpp"
#include "loadgen/text.hpp"

namespace loadgen {
namespace {

constexpr std::chrono::milliseconds poll_interval{2};

/// Asks `GET /ready` once for each `connect`.
class ReadyProbe final : public Connection {
 public:
  using Connection::Connection;

  bool ready() const { return ready_; }

 private:
  void on_connected() override {
    output() += "GET /ready HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n";
    flush();
  }

  std::size_t on_input(std::string_view input) override {
    if (const auto response = parse_http(input); response && response->body) {
      ready_ = response->status() == 200;
      close();
    }
    return 0;
  }

  bool ready_ = false;
};

}  // namespace

Agent::Agent(EventLoop& loop, const AgentOptions& options, const Url& receiver, Format format)
    : loop_(loop),
      executable_(options.executable),
      scratch_(options.scratch_parent.empty() ? std::filesystem::temp_directory_path() : options.scratch_parent) {
  std::ofstream config(config_path());
  config << "data_dir = " << data_path() << '\n';  // A path prints in quotes, escaped as TOML needs.
  if (options.shards) config << "shards = " << *options.shards << '\n';
  config << fmt::format("\n[ingest]\nlisten = \"{}\"\n", url_.authority());
  if (!options.token.empty()) config << "tokens = [" << std::quoted(options.token) << "]\n";
  if (options.tls) {
    const auto certificate = scratch_.path() / "cert.pem", key = scratch_.path() / "key.pem";
    write_self_signed(certificate, key);
    config << "tls = { cert = " << certificate << ", key = " << key << " }\n";
    url_.tls = true;
  }
  config << fmt::format("\n[admin]\nlisten = \"{}\"\n", admin_port_.url().authority())
         << fmt::format("\n[sinks.receiver]\ntype = \"http\"\nurl = \"http://{}/events\"\nformat = \"{}\"\n",
                        receiver.authority(), name_of(format));
  if (options.quick_retries) {
    config << "retry = { initial = \"10ms\", max = \"200ms\" }\nbreaker = { cooldown = \"100ms\" }\n";
  }
  config << options.extra_toml << std::flush;
  if (!config) throw std::runtime_error("cannot write " + config_path().string());
}

void Agent::start() {
  process_.emplace(std::vector<std::string>{executable_, "serve", "--config", config_path()}, log_path());
}

void Agent::await_ready(Duration timeout) {
  const Address address(url());
  ReadyProbe probe(loop_);
  const Time deadline = Clock::now() + timeout;
  do {
    check_alive();
    if (Clock::now() > deadline) throw std::runtime_error("the agent did not become ready in time");
    if (!probe.is_open()) probe.connect(address);
  } while (!loop_.run_until([&] { return probe.ready(); }, Clock::now() + poll_interval));
}

void Agent::stop(Duration timeout) {
  check_alive();
  note_peak_rss();
  stopping_ = true;
  process_->terminate();
  const Time deadline = Clock::now() + timeout;
  while (!loop_.run_until([&] { return !process_->running(); }, Clock::now() + poll_interval)) {
    if (Clock::now() > deadline) throw std::runtime_error("the agent did not stop in time after SIGTERM");
  }
  if (!process_->succeeded()) throw std::runtime_error("after SIGTERM the agent " + process_->describe_end());
}

void Agent::kill() {
  check_alive();
  note_peak_rss();
  process_.reset();
}

void Agent::check_alive() {
  if (process_ && !stopping_ && !process_->running()) throw std::runtime_error("the agent " + process_->describe_end());
}

void Agent::note_peak_rss() { peak_rss_bytes_ = std::max(peak_rss_bytes_, process_->peak_rss_bytes()); }

std::uint64_t Agent::disk_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(data_path())) {
    struct stat status{};
    if (stat(entry.path().c_str(), &status) == 0 && S_ISREG(status.st_mode)) bytes += status.st_blocks * S_BLKSIZE;
  }
  return bytes;
}

std::string Agent::log_tail() const {
  constexpr std::streamoff tail_size = 4096;
  std::ifstream log(log_path(), std::ios::ate);
  const std::streamoff start = std::max<std::streamoff>(log.tellg(), tail_size) - tail_size;
  std::string text(tail_size, '\0');
  text.resize(log.seekg(start).read(text.data(), tail_size).gcount());

  std::string_view whole_lines = text;
  if (start > 0) take_line(whole_lines);
  return std::string(whole_lines);
}

}  // namespace loadgen
