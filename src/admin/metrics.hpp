#pragma once

#include "metrics/probes.hpp"
#include "store/views.hpp"

namespace outbox::admin {

// The reply to a scrape, as Prometheus text.
std::string render_metrics(const IngestProbe& ingest, bool is_draining, const store::Status& status);

}  // namespace outbox::admin
