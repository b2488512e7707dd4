#pragma once

#include "store/tables.hpp"

namespace outbox::store {

Instant next_downsampling(Tables& tables, const DownsampleRule& rule);
// Replaces some of the topic's old, untried messages with their summaries.
void downsample_some(Tables& tables, const DownsampleRule& rule);

}  // namespace outbox::store
