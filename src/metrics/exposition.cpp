#include "metrics/exposition.hpp"

#include <limits>

#include <prometheus/text_serializer.h>

namespace outbox {

prometheus::ClientMetric& Exposition::add(prometheus::MetricType type, std::string_view name, std::string_view help,
                                          const Labels& labels) {
  const auto full_name = "outbox_" + std::string(name);
  auto family = std::ranges::find(families_, full_name, &prometheus::MetricFamily::name);
  if (family == families_.end()) family = families_.insert(family, {full_name, std::string(help), type, {}});
  auto& metric = family->metric.emplace_back();
  metric.label = labels;
  return metric;
}

void Exposition::histogram(std::string_view name, std::string_view help, const Histogram& values,
                           const Labels& labels) {
  auto& exposed = add(prometheus::MetricType::Histogram, name, help, labels).histogram;
  exposed.sample_sum = values.sum;
  for (std::size_t i = 0; i < values.counts.size(); ++i) {
    exposed.sample_count += values.counts[i];
    const double bound = i < values.bounds.size() ? values.bounds[i] : std::numeric_limits<double>::infinity();
    exposed.bucket.push_back({exposed.sample_count, bound});
  }
}

std::string Exposition::text() const { return prometheus::TextSerializer().Serialize(families_); }

}  // namespace outbox
