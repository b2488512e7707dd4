#include "support/process.hpp"

#include <algorithm>
#include <csignal>

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "support/wait.hpp"

namespace outbox::test {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

// Every executable of a build lies in one directory. Read at once, since the link can mislead in a new mount namespace.
const std::string outboxd_path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("outboxd");

pid_t spawn(Launch& launch, const Scratch& files) {
  launch.arguments.insert(launch.arguments.begin(), outboxd_path);
  // The first of a name counts.
  launch.environment.push_back("HOME=" + files.path().native());
  for (const char* name : {"ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS", "LSAN_OPTIONS", "LD_LIBRARY_PATH"}) {
    if (const char* value = std::getenv(name)) launch.environment.push_back(fmt::format("{}={}", name, value));
  }
  const auto arguments = pointers_to(launch.arguments), environment = pointers_to(launch.environment);
  const auto open_file = [](const std::string& path, int flags) {
    return loadgen::Descriptor(loadgen::checked(open(path.c_str(), flags | O_CLOEXEC, 0600), "open " + path));
  };
  const auto in = open_file(files.write("in", launch.input), O_RDONLY);
  const auto out = open_file(files / "out", O_WRONLY | O_CREAT), err = open_file(files / "err", O_WRONLY | O_CREAT);

  if (const pid_t pid = loadgen::checked(fork(), "fork"); pid != 0) return pid;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGPIPE, SIG_DFL);
  dup2(launch.input_descriptor < 0 ? in.get() : launch.input_descriptor, STDIN_FILENO);
  dup2(out.get(), STDOUT_FILENO);
  dup2(launch.error_descriptor < 0 ? err.get() : launch.error_descriptor, STDERR_FILENO);
  // Root then gains no capabilities from the exec, and so is an ordinary owner of its files.
  if (launch.obeys_file_modes && geteuid() == 0 && prctl(PR_SET_SECUREBITS, SECBIT_NOROOT) != 0) _exit(126);
  if (chdir(files.path().c_str()) == 0) execve(arguments[0], arguments.data(), environment.data());
  _exit(127);
}

}  // namespace

Process::Process(Launch launch) : pid_(spawn(launch, files_)) {}

Process::~Process() {
  kill();
  const bool crashed = WIFSIGNALED(*wait_status_) && (!killed_ || WTERMSIG(*wait_status_) != SIGKILL);
  const auto log = errors();
  if (crashed || log.find("Sanitizer") != std::string::npos || log.find("runtime error:") != std::string::npos) {
    ADD_FAILURE() << "outboxd ended abnormally, with wait status " << *wait_status_ << ":\n" << log;
  }
}

bool Process::is_running() {
  if (int status = 0; !wait_status_ && waitpid(pid_, &status, WNOHANG) == pid_) wait_status_ = status;
  return !wait_status_;
}

void Process::signal(int number) {
  if (is_running()) ::kill(pid_, number);
}

void Process::kill() {
  if (!is_running()) return;
  killed_ = true;
  ::kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, &wait_status_.emplace(), 0));
}

Finished Process::wait() {
  EXPECT_TRUE(eventually([&] { return !is_running(); })) << "outboxd does not end:\n" << errors();
  kill();
  return {WIFEXITED(*wait_status_) ? WEXITSTATUS(*wait_status_) : -1, files_.read("out"), errors()};
}

std::uint64_t Process::statistic(std::string_view file, std::string_view label) const {
  const auto text = read_file(fmt::format("/proc/{}/{}", pid_, file));
  const auto at = text.find(label);
  if (at == std::string::npos) throw std::runtime_error(fmt::format("no {} in {}", label, file));
  return std::stoull(text.substr(at + label.size()));
}

}  // namespace outbox::test
