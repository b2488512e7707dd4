#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace outbox::deliver {

enum class Compression { none, gzip, zstd };

constexpr std::string_view name_of(Compression compression) {
  return compression == Compression::gzip ? "gzip" : compression == Compression::zstd ? "zstd" : "none";
}

// Works a slice at a time, so that a large body does not hold up its shard.
class Compressor {
 public:
  virtual ~Compressor() = default;
  // False once `output` is complete.
  virtual bool advance() = 0;

  std::string output;
};

// `input` must outlive it.
std::unique_ptr<Compressor> make_compressor(Compression compression, std::string_view input);

}  // namespace outbox::deliver
