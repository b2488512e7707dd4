#pragma once

#include <string_view>
#include <vector>

namespace loadgen {

/// The formats of the agent's `http` sink, under the names that its configuration uses.
enum class Format { single, ndjson, json_array };

std::string_view name_of(Format format);

/// Replaces `payloads` with those in a delivery's body. Malformed text comes out as a payload, for the ledger to
/// reject.
void split_payloads(Format format, std::string_view body, std::vector<std::string_view>& payloads);

/// Replaces `ids` with the `message_id` or `message_ids` in the body of a 202.
void find_message_ids(std::string_view body, std::vector<std::string_view>& ids);

}  // namespace loadgen
