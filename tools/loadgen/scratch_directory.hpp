#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

#include "loadgen/descriptor.hpp"

namespace loadgen {

/// A new, private directory that is removed with this object.
class ScratchDirectory {
 public:
  explicit ScratchDirectory(const std::filesystem::path& parent) {
    std::string name = std::filesystem::absolute(parent) / "outbox-loadgen.XXXXXX";
    if (mkdtemp(name.data()) == nullptr) checked(-1, "create a directory in " + parent.string());
    path_ = name;
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace loadgen
