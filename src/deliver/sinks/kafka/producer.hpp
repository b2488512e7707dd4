#pragma once

#include <stdexcept>

#include <librdkafka/rdkafka.h>

#include "deliver/sinks/kafka/options.hpp"

namespace outbox::deliver {

template <class Object, void (*destroy)(Object*)>
using KafkaHandle = std::unique_ptr<Object, std::integral_constant<decltype(destroy), destroy>>;
using Producer = KafkaHandle<rd_kafka_t, rd_kafka_destroy>;

// Its delivery reports, errors and log all come as events on its main queue. Throws std::runtime_error.
Producer make_producer(const KafkaOptions& options);

// The library's words as one line, without any secret of `properties` that they may quote.
std::string without_secrets(std::string text, const KafkaOptions& options);

}  // namespace outbox::deliver
