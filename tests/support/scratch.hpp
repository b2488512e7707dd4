#pragma once

#include <fstream>

#include "core/file.hpp"
#include "loadgen/scratch_directory.hpp"

namespace outbox::test {

// A private directory that goes with this object.
class Scratch : public loadgen::ScratchDirectory {
 public:
  Scratch() : ScratchDirectory(std::filesystem::temp_directory_path()) {}

  std::string operator/(std::string_view name) const { return path() / name; }

  // Returns the file's path.
  std::string write(std::string_view name, std::string_view content) const {
    std::ofstream(path() / name, std::ios::binary) << content;
    return *this / name;
  }
  // Empty if there is no such file.
  std::string read(std::string_view name) const {
    return std::filesystem::exists(path() / name) ? read_file(path() / name) : "";
  }
};

}  // namespace outbox::test
