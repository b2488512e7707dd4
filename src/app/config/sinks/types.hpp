#pragma once

#include "app/config/section.hpp"

// For each type of sink: how its own keys are read from its table, and how it is made from `--to URL`.
namespace outbox::app {

using DestinationPointer = std::shared_ptr<const deliver::Destination>;

DestinationPointer read_http_sink(Section& section);
DestinationPointer http_sink_at(const std::string& url);

DestinationPointer read_file_sink(Section& section);
DestinationPointer file_sink_at(const std::string& url);

DestinationPointer read_pubsub_sink(Section& section);
DestinationPointer pubsub_sink_at(const std::string& url);

DestinationPointer read_postgres_sink(Section& section);

DestinationPointer read_kafka_sink(Section& section);
DestinationPointer kafka_sink_at(const std::string& url);

DestinationPointer read_mqtt_sink(Section& section);
DestinationPointer mqtt_sink_at(const std::string& url);

}  // namespace outbox::app
