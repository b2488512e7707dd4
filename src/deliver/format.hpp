#pragma once

namespace outbox::deliver {

enum class Format { single, ndjson, json_array, cloudevents };

}  // namespace outbox::deliver
