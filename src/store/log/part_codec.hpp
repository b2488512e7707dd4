#pragma once

#include <memory>
#include <string>

#include "store/log/segment.hpp"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace outbox::store {

// Stored by number.
enum class Encoding { plain = 1, zstd = 2 };

// A row of the `part` table: some consecutive messages of one segment.
struct Part {
  Position position = 0;  // of its first message
  std::uint64_t nonce = 0;
  Encoding encoding = Encoding::plain;
  std::uint64_t checksum = 0;
  std::string_view meta;  // envelopes, sizes and times
  std::string_view body;  // each message's ordering key and payload
};

// How much of a segment earlier parts hold.
struct PartBoundary {
  std::size_t messages = 0;
  std::size_t envelopes = 0;
};

class PartCodec {
 public:
  PartCodec();

  // Packs the segment from `start` to its end. The part is valid until the codec or the segment is next used.
  Part pack(const Segment& segment, PartBoundary start, Encoding encoding);
  // Appends the part's messages to the segment. False if the part is damaged or does not follow on.
  bool unpack(const Part& part, Segment& segment);
  // The envelopes and records of a sealed segment's part, without its body or any check. Empty if it is unreadable.
  Messages outline(const Part& part);

 private:
  struct Free {
    void operator()(ZSTD_CCtx_s* context) const;
    void operator()(ZSTD_DCtx_s* context) const;
  };

  std::string_view compress(std::string_view plain, std::string& buffer);
  bool append_decoded(Encoding encoding, std::string_view stored, std::string& out);

  std::unique_ptr<ZSTD_CCtx_s, Free> compressor_;
  std::unique_ptr<ZSTD_DCtx_s, Free> decompressor_;
  std::string meta_, packed_meta_, packed_body_;
};

}  // namespace outbox::store
