#pragma once

#include "admin/call.hpp"
#include "metrics/probes.hpp"

namespace outbox::admin {

Task<> show_status(Call& call);

std::string render_metrics(const IngestProbe& ingest, const store::Status& status);

}  // namespace outbox::admin
