#pragma once

#include "store/options.hpp"

namespace outbox::store {

// Where a reading belongs.
struct Cell {
  auto operator<=>(const Cell&) const = default;

  WallTime window;  // its start
  std::string by;   // a JSON object
};

// Nothing if the reading has no time that can be read.
std::optional<WallTime> window_of(const DownsampleRule& rule, std::string_view valid_json, WallTime received);
Cell cell_of(const DownsampleRule& rule, std::string_view valid_json, WallTime window);

// What remains of one cell's readings.
class Summary {
 public:
  void add(const DownsampleRule& rule, std::string_view valid_json);
  std::string json(const DownsampleRule& rule, const Cell& cell) const;

 private:
  struct Field {
    double min = 0, max = 0;
    long double sum = 0;
    std::uint64_t count = 0;
  };

  std::uint64_t count_ = 0;
  std::vector<Field> fields_;
};

}  // namespace outbox::store
