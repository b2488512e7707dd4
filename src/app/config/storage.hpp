#pragma once

#include "app/config/section.hpp"

// The keys that bound the store.
namespace outbox::app {

// [storage] and [dedupe].
void read_storage(Section& root, store::Options& options);
// A topic's `when_full` and `downsample`.
void read_topic_capacity(Section& topic, const std::string& name, store::Options& options);
void read_max_backlog(Section& sink, SinkPolicy& policy);

}  // namespace outbox::app
