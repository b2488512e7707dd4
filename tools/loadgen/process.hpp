#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

namespace loadgen {

/// A child process. It dies with this object, or with this process however that ends.
class Process {
 public:
  /// Runs `command` with its output appended to `log`. Settings of the caller's environment that would steer an agent
  /// away from its scratch directory or its loopback receiver are withheld.
  Process(std::vector<std::string> command, const std::filesystem::path& log);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Asks it to stop, with `SIGTERM`.
  void terminate();

  bool running();

  /// Once it is not running: whether it exited with code 0, and how it ended in words.
  bool succeeded() const;
  std::string describe_end() const;

  /// `VmHWM`, or 0 once it has ended.
  std::uint64_t peak_rss_bytes() const;

 private:
  pid_t pid_;
  std::optional<int> wait_status_;
};

}  // namespace loadgen
