#include "loadgen/process.hpp"

#include <csignal>
#include <cstdio>
#include <fstream>
#include <string_view>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "loadgen/descriptor.hpp"

namespace loadgen {
namespace {

/// `OUTBOXD_*` variables beat the configuration file, and could aim a crash test at somebody's real data.
std::vector<std::string> child_environment() {
  std::vector<std::string> variables{"no_proxy=127.0.0.1"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (!variable.starts_with("OUTBOXD_") && !variable.starts_with("no_proxy=")) variables.emplace_back(variable);
  }
  return variables;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(std::vector<std::string>& command, const std::filesystem::path& log) {
  std::vector<std::string> environment = child_environment();
  const std::vector<char*> argv = null_terminated(command);
  const std::vector<char*> envp = null_terminated(environment);
  const Descriptor output(
      checked(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), "open " + log.string()));

  const pid_t pid = checked(fork(), "fork");
  // A group of its own lets one kill reach a wrapper's children too. Both sides set it, as either may run first.
  setpgid(pid, pid);
  if (pid != 0) return pid;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_TIMERSLACK, 50'000);  // The kernel's default, in nanoseconds, rather than this tool's.
  dup2(output.get(), STDOUT_FILENO);
  dup2(output.get(), STDERR_FILENO);
  execve(argv[0], argv.data(), envp.data());
  std::perror(argv[0]);
  _exit(127);
}

}  // namespace

Process::Process(std::vector<std::string> command, const std::filesystem::path& log) : pid_(spawn(command, log)) {}

Process::~Process() {
  if (wait_status_) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::terminate() {
  if (running()) kill(pid_, SIGTERM);
}

bool Process::running() {
  int status = 0;
  if (!wait_status_ && waitpid(pid_, &status, WNOHANG) == pid_) wait_status_ = status;
  return !wait_status_;
}

bool Process::succeeded() const { return wait_status_ == 0; }

std::string Process::describe_end() const {
  const int status = *wait_status_;
  if (WIFSIGNALED(status)) return fmt::format("was killed by signal {}", WTERMSIG(status));
  return fmt::format("exited with code {}", WEXITSTATUS(status));
}

std::uint64_t Process::peak_rss_bytes() const {
  if (wait_status_) return 0;
  std::ifstream status(fmt::format("/proc/{}/status", pid_));
  std::uint64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes << 10;
}

}  // namespace loadgen
