#include "http/server/request_reader.hpp"

#include <fmt/core.h>

#include "core/json/validate.hpp"
#include "core/refusal.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "http/server/tls.hpp"

namespace outbox::http {
namespace {

namespace beast = boost::beast::http;

constexpr std::size_t head_size_max = 64 * KiB;

[[noreturn]] void refuse_large_head() {
  throw Refusal(Code::too_large, "the request's headers are larger than " + format_size(head_size_max));
}

}  // namespace

RequestReader::RequestReader(Request& request) : request_(request) {
  header_limit(head_size_max);
  body_limit(std::numeric_limits<std::uint64_t>::max());
}

std::size_t RequestReader::feed(std::string_view input) {
  Error error;
  const auto used = put(boost::asio::const_buffer(input.data(), input.size()), error);
  // Chunk headers and trailers have no limit of Beast's own.
  if (error == beast::error::header_limit ||
      (error == beast::error::need_more && input.size() - used > head_size_max)) {
    refuse_large_head();
  }
  if (error && error != beast::error::need_more) {
    throw Refusal(Code::invalid_request, "the request is not valid HTTP/1.1: " + error.message());
  }
  return used;
}

std::size_t RequestReader::read_head(std::string_view input) {
  // Some clients end a body with a line break that they do not count.
  const auto blank = got_some() ? 0 : std::min(input.find_first_not_of("\r\n"), input.size());
  if (blank == input.size()) return blank;
  if (!got_some() && TlsSession::starts_handshake(input[blank]))
    throw Refusal(Code::invalid_request, "this listener speaks plain HTTP, not TLS");
  const auto used = feed(input.substr(blank));
  head_bytes_ += used;
  if (head_bytes_ > head_size_max) refuse_large_head();
  return blank + used;
}

void RequestReader::limit_body(std::size_t size_max) {
  if (const auto coding = request_.header("transfer-encoding"); coding && !equal_ignoring_case(*coding, "chunked")) {
    throw Refusal(Code::unsupported_encoding, "the only Transfer-Encoding is chunked; compress with Content-Encoding");
  }
  body_size_max_ = size_max;
  check_body_size(content_length().value_or(0));
  eager(true);
}

void RequestReader::check_body_size(std::uint64_t size) const {
  if (size > body_size_max_)
    throw Refusal(Code::too_large, "the body is larger than the limit of " + format_size(body_size_max_));
}

std::size_t RequestReader::read_body(std::string_view input) { return input.empty() || is_done() ? 0 : feed(input); }

void RequestReader::on_request_impl(beast::verb /*verb*/, Text method, Text target, int version, Error& /*error*/) {
  request_.method = method;
  // The form that clients send to proxies, which servers must take too.
  if (target.starts_with("http://")) target.remove_prefix(std::min(target.find('/', 7), target.size()));
  request_.target = target;
  version_ = version;
}

void RequestReader::on_field_impl(beast::field /*field*/, Text name, Text value, Error& /*error*/) {
  if (!is_header_done()) request_.add_header(name, value);
}

std::size_t RequestReader::on_body_impl(Text bytes, Error& /*error*/) {
  std::string& body = request_.body;
  const auto size = body.size() + bytes.size();
  check_body_size(size);
  // Memory follows the bytes that arrive, not those that are promised, so that a slow sender holds little.
  request_.hold_body_bytes(size);
  if (size + json::padding > body.capacity()) {
    const auto promised = content_length().value_or(2 * size);
    body.reserve((promised <= 16 * size + 64 * KiB ? promised : 2 * size) + json::padding);
  }
  body.append(bytes.data(), bytes.size());
  return bytes.size();
}

}  // namespace outbox::http
