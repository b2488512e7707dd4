// Stands in for libFuzzer in ordinary builds: tries each file of a folder, whole and cut short at each length.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

#include "fuzz/target.hpp"

int main(int argc, char** argv) {
  outbox::invariant(argc == 2, "a folder of seeds is named");
  std::size_t seeds = 0;
  for (const auto& entry : std::filesystem::directory_iterator(argv[1])) {
    std::cout << entry.path().string() << '\n' << std::flush;
    std::ifstream file(entry.path(), std::ios::binary);
    const std::string seed(std::istreambuf_iterator<char>(file), {});
    for (std::size_t size = 0; size <= seed.size(); ++size) {
      // A copy of its own, so that a sanitizer sees a read past its end.
      const std::vector<char> input(seed.data(), seed.data() + size);
      outbox::fuzz::try_input({input.data(), input.size()});
    }
    ++seeds;
  }
  return seeds > 0 ? 0 : 1;
}
