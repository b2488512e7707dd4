#pragma once

#include <cstdint>
#include <string_view>

#include "loadgen/ledger.hpp"
#include "loadgen/units.hpp"

namespace loadgen {

/// One line on standard error that is rewritten as the run goes, and erased at its end. Silent off a terminal.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Call as often as convenient: it redraws only twice a second.
  void show(std::string_view phase, const Tally& tally);

 private:
  bool on_terminal_;
  Time started_ = Clock::now();
  Time shown_at_ = started_;
  Tally shown_;
};

}  // namespace loadgen
