#pragma once

#include <deque>

#include "core/clock.hpp"

namespace outbox::store {

// How fast a figure has grown over about the last minute.
class Forecast {
 public:
  void record(Instant now, double value) {
    if (samples_.empty() || now - samples_.back().at >= 1s) samples_.push_back({now, value});
    while (samples_.size() > 1 && now - samples_[1].at >= 1min) samples_.pop_front();
  }

  double rate_per_second(Instant now, double value) {
    record(now, value);
    const Sample& first = samples_.front();
    return now - first.at < 1s ? 0 : (value - first.value) / to_seconds(now - first.at);
  }

 private:
  struct Sample {
    Instant at;
    double value;
  };
  std::deque<Sample> samples_;
};

}  // namespace outbox::store
