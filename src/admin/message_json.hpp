#pragma once

#include "core/json/writer.hpp"
#include "store/views.hpp"

// Each writes members of an object that the caller has begun.
namespace outbox::admin {

// The payload is embedded as it is if it is JSON, and in base64 if not.
void write_content(json::Writer& json, const Messages& messages, std::size_t i);
void write_standing(json::Writer& json, const store::Standing& standing);

// `unparsed` are texts from the request that were not ids at all.
void write_ids(json::Writer& json, std::string_view name, const std::vector<MessageId>& ids,
               const std::vector<std::string>& unparsed = {});

}  // namespace outbox::admin
