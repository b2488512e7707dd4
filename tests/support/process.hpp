#pragma once

#include <optional>
#include <vector>

#include "support/scratch.hpp"

namespace outbox::test {

// How to run the `outboxd` of this build. It inherits no setting that could lead it to real data, or to a proxy.
struct Launch {
  std::vector<std::string> arguments;
  std::string input;
  std::vector<std::string> environment;  // "NAME=value"
  int input_descriptor = -1;             // instead of `input`
  int error_descriptor = -1;             // instead of capturing standard error
  bool obeys_file_modes = false;         // even if the tests run as root
};

struct Finished {
  int exit_code = -1;
  std::string out, err;
};

// A child, which ends with this object or with the thread that made it. The test fails if it dies of a signal that
// the test did not send, or if a sanitizer reports on it.
class Process {
 public:
  explicit Process(Launch launch);
  ~Process();

  bool is_running();
  void signal(int number);
  // SIGKILL, and waits.
  void kill();
  Finished wait();

  std::string errors() const { return files_.read("err"); }
  // A number from /proc/PID/FILE, such as ("status", "VmHWM:") or ("io", "rchar:").
  std::uint64_t statistic(std::string_view file, std::string_view label) const;
  std::uint64_t peak_memory() const { return statistic("status", "VmHWM:") * 1024; }

 private:
  Scratch files_;
  pid_t pid_;
  bool killed_ = false;
  std::optional<int> wait_status_;
};

inline Finished run_outboxd(Launch launch) { return Process(std::move(launch)).wait(); }

}  // namespace outbox::test
