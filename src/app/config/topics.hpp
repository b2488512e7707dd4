#pragma once

#include "app/config/section.hpp"

namespace outbox::app {

// The keys of [topics.NAME] that apply on the way in.
ingest::TopicOptions read_topic(Section& section);

}  // namespace outbox::app
