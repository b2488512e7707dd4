#pragma once

#include "http/server/request.hpp"

namespace outbox::ingest {

enum class ContentEncoding { identity, gzip, deflate, zstd };

// Refuses one that we cannot undo.
ContentEncoding content_encoding_of(const http::Request& request);

// Replaces the body with its plain form, refusing as soon as that passes `size_max`.
void decompress_body(http::Request& request, std::size_t size_max);

}  // namespace outbox::ingest
