#include "ingest/content_encoding.hpp"

#include <memory>
#include <span>

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "core/json/validate.hpp"
#include "core/refusal.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace outbox::ingest {
namespace {

// The plain body, grown a step at a time within the limits.
class Output {
 public:
  Output(http::Request& request, std::size_t size_max) : request_(request), size_max_(size_max) {}

  std::span<char> room() {
    if (size_ == plain_.size()) {
      // One byte more than the limit is enough to know that it is passed.
      const auto grown = std::min(size_ + std::clamp<std::size_t>(size_, 4 * KiB, 1 * MiB), size_max_ + 1);
      request_.hold_body_bytes(request_.body.size() + grown);
      // Reserving touches no memory, whereas doubling a large buffer would hold it twice.
      if (grown > 1 * MiB) plain_.reserve(size_max_ + json::padding);
      plain_.resize(grown);
    }
    return std::span(plain_).subspan(size_);
  }
  void advance(std::size_t size) {
    size_ += size;
    if (size_ > size_max_) {
      throw Refusal(Code::too_large, "decompressed, the body is larger than the limit of " + format_size(size_max_));
    }
  }
  void replace_body() {
    plain_.resize(size_);
    request_.body = std::move(plain_);
  }

 private:
  http::Request& request_;
  std::size_t size_max_;
  std::string plain_;
  std::size_t size_ = 0;
};

[[noreturn]] void refuse(std::string_view format, std::size_t offset, std::string_view why) {
  throw Refusal(Code::invalid_encoding, fmt::format("the body is not valid {} at byte {}: {}", format, offset, why));
}

// HTTP's "deflate" means a zlib stream, but some clients send the bare blocks.
int deflate_window_bits(std::string_view body) {
  const auto byte = [&](std::size_t i) { return i < body.size() ? static_cast<unsigned char>(body[i]) : 0; };
  const bool has_zlib_header = (byte(0) & 0x0F) == Z_DEFLATED && (byte(0) << 8 | byte(1)) % 31 == 0;
  return has_zlib_header ? MAX_WBITS : -MAX_WBITS;
}

void inflate_all(std::string_view body, bool is_gzip, Output& output) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(body.data()), .avail_in = static_cast<uInt>(body.size())};
  if (inflateInit2(&stream, is_gzip ? MAX_WBITS + 16 : deflate_window_bits(body)) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
  for (int result = Z_OK; result != Z_STREAM_END || stream.avail_in > 0;) {
    if (result == Z_STREAM_END) inflateReset(&stream);  // another member follows
    const auto room = output.room();
    stream.next_out = reinterpret_cast<Bytef*>(room.data());
    stream.avail_out = static_cast<uInt>(room.size());
    result = inflate(&stream, Z_NO_FLUSH);
    output.advance(room.size() - stream.avail_out);
    if (result != Z_OK && result != Z_STREAM_END) {
      refuse(is_gzip ? "gzip" : "deflate", body.size() - stream.avail_in,
             result == Z_BUF_ERROR ? "it is cut short"
             : stream.msg          ? stream.msg
                                   : zError(result));
    }
  }
}

void unzstd_all(std::string_view body, Output& output) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_inBuffer in{body.data(), body.size(), 0};
  for (std::size_t left_in_frame = 1; left_in_frame > 0 || in.pos < in.size;) {
    const auto room = output.room();
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    left_in_frame = ZSTD_decompressStream(context.get(), &out, &in);
    if (ZSTD_isError(left_in_frame) != 0) refuse("zstd", in.pos, ZSTD_getErrorName(left_in_frame));
    output.advance(out.pos);
    if (left_in_frame > 0 && in.pos == in.size && out.pos < out.size) refuse("zstd", in.pos, "it is cut short");
  }
}

}  // namespace

ContentEncoding content_encoding_of(const http::Request& request) {
  const auto name = to_lower(request.header("content-encoding").value_or(""));
  if (name.empty() || name == "identity") return ContentEncoding::identity;
  if (name == "gzip" || name == "x-gzip") return ContentEncoding::gzip;
  if (name == "deflate") return ContentEncoding::deflate;
  if (name == "zstd") return ContentEncoding::zstd;
  throw Refusal(
      Code::unsupported_encoding,
      fmt::format("Content-Encoding '{}' is not supported; use one of gzip, deflate and zstd", printable(name)));
}

void decompress_body(http::Request& request, std::size_t size_max) {
  const auto encoding = content_encoding_of(request);
  if (encoding == ContentEncoding::identity || request.body.empty()) return;
  Output output(request, size_max);
  if (encoding == ContentEncoding::zstd) {
    unzstd_all(request.body, output);
  } else {
    inflate_all(request.body, encoding == ContentEncoding::gzip, output);
  }
  output.replace_body();
}

}  // namespace outbox::ingest
