#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <prometheus/metric_family.h>

#include "metrics/histogram.hpp"

namespace outbox {

// Collects one scrape's samples and renders them as Prometheus text. Names get the prefix "outbox_".
class Exposition {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  void counter(std::string_view name, std::string_view help, std::uint64_t value, const Labels& labels = {}) {
    add(prometheus::MetricType::Counter, name, help, labels).counter.value = static_cast<double>(value);
  }
  void gauge(std::string_view name, std::string_view help, auto value, const Labels& labels = {}) {
    add(prometheus::MetricType::Gauge, name, help, labels).gauge.value = static_cast<double>(value);
  }
  void histogram(std::string_view name, std::string_view help, const Histogram& values, const Labels& labels = {});
  std::string text() const;

 private:
  prometheus::ClientMetric& add(prometheus::MetricType type, std::string_view name, std::string_view help,
                                const Labels& labels);

  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace outbox
