#include "deliver/sinks/http/compression.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "core/invariant.hpp"
#include "core/units.hpp"

namespace outbox::deliver {
namespace {

std::string_view take_slice(std::string_view& input) {
  const auto slice = input.substr(0, 128 * KiB);
  input.remove_prefix(slice.size());
  return slice;
}

class Gzip final : public Compressor {
 public:
  explicit Gzip(std::string_view input) : rest_(input) {
    constexpr int level = 3, window_with_gzip_header = MAX_WBITS + 16, memory_level = 8;
    invariant(
        deflateInit2(&stream_, level, Z_DEFLATED, window_with_gzip_header, memory_level, Z_DEFAULT_STRATEGY) == Z_OK,
        "zlib has memory");
    output.resize(deflateBound(&stream_, input.size()));
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = static_cast<uInt>(output.size());
  }
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;
  ~Gzip() override { deflateEnd(&stream_); }

  bool advance() override {
    const auto slice = take_slice(rest_);
    stream_.next_in = reinterpret_cast<const Bytef*>(slice.data());
    stream_.avail_in = static_cast<uInt>(slice.size());
    const bool is_last = rest_.empty();
    const int result = deflate(&stream_, is_last ? Z_FINISH : Z_NO_FLUSH);
    invariant(result == (is_last ? Z_STREAM_END : Z_OK) && stream_.avail_in == 0, "gzip keeps within its bound");
    if (is_last) output.resize(stream_.total_out);
    return !is_last;
  }

 private:
  std::string_view rest_;
  z_stream stream_{};
};

class Zstd final : public Compressor {
 public:
  explicit Zstd(std::string_view input) : rest_(input) {
    invariant(context_ != nullptr, "zstd has memory");
    // Puts the size in the frame, which some decoders need, and keeps the tables small for a small body.
    ZSTD_CCtx_setPledgedSrcSize(context_.get(), input.size());
    output.resize(ZSTD_compressBound(input.size()));
    room_ = {output.data(), output.size(), 0};
  }

  bool advance() override {
    const auto slice = take_slice(rest_);
    ZSTD_inBuffer unread{slice.data(), slice.size(), 0};
    const bool is_last = rest_.empty();
    const auto left = ZSTD_compressStream2(context_.get(), &room_, &unread, is_last ? ZSTD_e_end : ZSTD_e_continue);
    invariant(is_last ? left == 0 : unread.pos == unread.size, "zstd keeps within its bound");
    if (is_last) output.resize(room_.pos);
    return !is_last;
  }

 private:
  std::string_view rest_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  ZSTD_outBuffer room_{};
};

}  // namespace

std::unique_ptr<Compressor> make_compressor(Compression compression, std::string_view input) {
  if (compression == Compression::gzip) return std::make_unique<Gzip>(input);
  return std::make_unique<Zstd>(input);
}

}  // namespace outbox::deliver
